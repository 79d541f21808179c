# Plots the peak memory of each workload.
plot_name = 'memory'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
array panel_titles[1] = ['peak bytes per node: the worst size, and a line to the best']
tic_format = '%.10g B'
load script_directory.'dots.gp'
