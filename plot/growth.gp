# Plots time against size on logarithmic axes, with one panel per shape and the fitted exponents.
if (!exists('plot_name')) { plot_name = 'growth'; y_label = 'time of a replay'; y_unit = 's' }
script_directory = ARG0[1:strlen(ARG0) - strlen('growth.gp')]
load script_directory.'common.gp'
column_count = min(panel_count, max_label_length > 24 || series_count > 3 ? 2 : 4)
cell_width = (width - 90.0) / column_count
cell_height = column_count == 1 ? 360 : 200
height = legend_height + cell_height * ((panel_count + column_count - 1) / column_count) + 24

array exponents[panel_count * series_count]
do for [i = 1:panel_count * series_count] { exponents[i] = '' }
get_exponent_index(panel, series) = int((panel - 1) * series_count + series)
stats data_file using (exponents[get_exponent_index(column('panel'), column('series'))] = strcol('slope'), column('size')) nooutput
min_log_x = floor(log10(STATS_min * 1.001))
max_log_x = max(ceil(log10(STATS_max / 1.001)), min_log_x + 1)
stats data_file using 'value' nooutput
min_log_y = floor(log10(STATS_min / 1.2))
max_log_y = ceil(log10(STATS_max * 1.2))
load script_directory.'canvas.gp'

set logscale xy
set xrange [10.0 ** min_log_x / 1.5 : 10.0 ** max_log_x * 1.5]
set yrange [10.0 ** min_log_y : 10.0 ** max_log_y]
set xtics 10.0 ** min_log_x, 10.0 ** ceil((max_log_x - min_log_x) * 48 / cell_width)
set ytics 10.0 ** min_log_y, 10.0 ** ceil((max_log_y - min_log_y) * 30.0 / cell_height)
unset mxtics
unset mytics
set format x '%.0s%c'
set grid xtics ytics linestyle 10
set label 1 'size in nodes' at screen 0.54, to_screen_y(height - 14) center
set label 2 y_label at screen to_screen_x(12), 0.5 center rotate by 90

do for [panel = 1:panel_count] {
    left = 84 + cell_width * ((panel - 1) % column_count)
    top = legend_height + cell_height * ((panel - 1) / column_count)
    set lmargin at screen to_screen_x(left)
    set rmargin at screen to_screen_x(left + cell_width - 18)
    set tmargin at screen to_screen_y(top + 40)
    set bmargin at screen to_screen_y(top + cell_height - 30)
    set format y (panel - 1) % column_count == 0 ? '%.0s %c'.y_unit : ''
    set label 3 labels[panel] at screen to_screen_x(left), to_screen_y(top + 12) left
    x = left
    do for [series = 1:series_count] {
        if (exponents[get_exponent_index(panel, series)] ne '') {
            exponent_text = (x == left ? 'exponent ' : '').exponents[get_exponent_index(panel, series)]
            set label 10 + series exponent_text at screen to_screen_x(x), to_screen_y(top + 28) left textcolor rgb colours[(series - 1) % 8 + 1]
            x = x + character_width * (strlen(exponent_text) + 1)
        }
    }
    set datafile missing NaN
    plot for [series = 1:series_count] data_file using 'size':(select_value(panel, series, column('value'))) with points linetype series notitle, \
         for [series = 1:series_count] data_file using 'size':(select_value(panel, series, column('fit'))) with lines linetype series linewidth 1 notitle
    unset label
}
unset multiplot
