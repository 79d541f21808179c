# Plots the warm and the cold time of each workload.
plot_name = 'cold'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
array panel_titles[2] = ['warm: time per node', 'cold: time per node']
tic_format = '%.0s %cs'
load script_directory.'dots.gp'
