# Plots the latency of single operations.
plot_name = 'latency'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
array panel_titles[3] = ['median operation', '99th percentile', 'longest operation']
tic_format = '%.0s %cs'
load script_directory.'dots.gp'
