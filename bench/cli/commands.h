/* Declares the command handlers, which return the exit status. main.c has a summary of each. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "cli/options.h"

int run_benchmark_command(struct options *options);
int run_compare_command(struct options *options);
int run_hunt_command(struct options *options);
int run_history_command(struct options *options);
int run_bisect_command(struct options *options);
int run_profile_command(struct options *options);
int run_check_command(struct options *options);
int run_shrink_command(struct options *options);
int run_show_command(struct options *options);
int run_jit_record_command(struct options *options);
int run_jit_run_command(struct options *options);
int run_jit_compare_command(struct options *options);
int run_list_command(struct options *options);
int run_gen_command(struct options *options);
int run_replay_command(struct options *options);
int run_verify_command(struct options *options);
int run_inspect_command(struct options *options);
int run_import_command(struct options *options);
int run_report_command(struct options *options);
int run_export_command(struct options *options);
int run_join_command(struct options *options);
int run_machine_command(struct options *options);

#endif
