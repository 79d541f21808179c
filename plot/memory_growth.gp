# Plots peak memory against size, with the layout of growth.gp.
plot_name = 'memory_growth'
y_label = 'peak memory'
y_unit = 'B'
load ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')].'growth.gp'
