// The factor by which a reviewed schedule is likely to miss its predicted time.
#ifndef LOWER_SCHEDULE_CORRECTION_H
#define LOWER_SCHEDULE_CORRECTION_H

// `shares` has, for each feature, its cost over the predicted time; or for a friction, its share.
double correction(const double *shares);

#endif
