# Plots the ratios between engines.
plot_name = 'ratios'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
caption = 'The vertical line is 1×: both cost the same.'
tic_format = '%.10g×'
is_ratio_plot = 1
load script_directory.'dots.gp'
