# Plots the instruction count of each workload.
plot_name = 'instructions'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
array panel_titles[1] = ['instructions per node']
tic_format = '%.10g'
load script_directory.'dots.gp'
