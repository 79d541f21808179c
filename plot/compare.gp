# Plots the ratios between two commits.
plot_name = 'compare'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
caption = 'New divided by base. The vertical line is 1×: no change.'
tic_format = '%.10g×'
is_ratio_plot = 1
load script_directory.'dots.gp'
