// The whole program as a function, so that another front end can offer the same command.
#ifndef CLI_CLI_H
#define CLI_CLI_H

// Takes what main does, and returns the exit status. It never exits, and frees what it allocates.
int cli_main(int count, char **words);

#endif
