// The weights price each count by itself, but counts interact: a sector that is read twice costs
// little until L1 runs out of room. A network with one small hidden layer learns such things.
#include "lower/schedule/correction.h"

#include "lower/schedule/network.h"

#include <math.h>

double correction(const double *shares) {
  double hidden[HIDDEN_UNITS], output = output_bias;
  for (int unit = 0; unit < HIDDEN_UNITS; unit++) hidden[unit] = hidden_biases[unit];
  for (int feature = 0; feature < COST_FEATURES; feature++) {
    const double input = sqrt(fmax(shares[feature], 0));
    for (int unit = 0; unit < HIDDEN_UNITS; unit++)
      hidden[unit] += hidden_weights[feature][unit] * input;
  }
  for (int unit = 0; unit < HIDDEN_UNITS; unit++)
    output += output_weights[unit] * hidden[unit] / (1 + exp(-hidden[unit]));
  return exp(most_correction * tanh(output));
}
