# Plots the emit and resolve throughput of each workload.
plot_name = 'throughput'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
array panel_titles[2] = ['emit: nodes per second', 'resolve: nodes per second']
tic_format = '%.0s%c'
load script_directory.'dots.gp'
