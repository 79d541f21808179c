# Draws a dot plot with a row for each label and a panel for each entry of `panel_titles`.
# If the caller sets `is_ratio_plot` and `caption`, the data names the panels, and a line marks the ratio 1.
# A point that has a `note` shows that text instead of a value.
load script_directory.'common.gp'
if (exists('is_ratio_plot')) {
    array panel_titles[panel_count]
    do for [panel = 1:panel_count] { panel_titles[panel] = '' }
    stats data_file using (strcol('panel_name') eq '' ? 0 : (panel_titles[int(column('panel'))] = strcol('panel_name'), 0)) nooutput
    do for [panel = 1:panel_count] {
        if (panel_titles[panel] eq 'pause') { panel_titles[panel] = 'longest call' }
    }
}
row_height = series_count > 1 && !exists('is_ratio_plot') ? 8 + 6 * series_count : 18

# Panels are placed side by side, and wrap into further horizontal bands if they exceed `width`.
left_margin = character_width * max_label_length + 24
panel_gap = 40
right_margin = 24
band_count = ceil(|panel_titles| / real(max(1, floor((width - left_margin - right_margin + panel_gap) / (120 + panel_gap)))))
column_count = ceil(|panel_titles| / real(band_count))
panel_width = (width - left_margin + panel_gap - right_margin) / column_count - panel_gap
band_height = row_height * (row_count + 1) + 78
top_margin = legend_height + (exists('is_ratio_plot') ? 20 : 0)
height = top_margin + band_count * band_height
load script_directory.'canvas.gp'

compute_y(series) = column('row') + (exists('is_ratio_plot') ? 0 : (series - (series_count + 1) / 2.0) * 5.0 / row_height)
get_tic_width(x) = character_width * strlen(gprintf(tic_format, x))
set grid xtics ytics linestyle 10
set errorbars 0.5
set x2range [0:1]
if (exists('is_ratio_plot')) { set label 98 caption at screen to_screen_x(14), to_screen_y(legend_height + 6) left }

do for [panel = 1:|panel_titles|] {
    min_value = exists('is_ratio_plot') ? 0.98 : 1e99
    max_value = exists('is_ratio_plot') ? 1.02 : 0
    unset logscale x
    set xrange [*:*]
    set yrange [*:*]
    stats data_file using (column('panel') == panel && strcol('note') eq '' ? \
        (min_value = min(min_value, column('low')), max_value = max(max_value, column('high'))) : 0) nooutput
    set label 99 panel_titles[panel].(max_value > 0 ? '' : ' (none)') at graph 0.5, 1 center offset 0, 1.9
    if (max_value == 0) { min_value = 2e6; max_value = 2e7 }

    # Tics are generated outward from 1, so that the ratio 1 always has a tic.
    is_linear = exists('is_ratio_plot') && max_value / min_value < 8
    if (is_linear) {
        x_min = max(0, min_value - (max_value - min_value) / 12)
        x_max = max_value + (max_value - min_value) / 12
        min_step = (x_max - x_min) * 50 / panel_width
        magnitude = 10.0 ** floor(log10(min_step))
        tic_step = magnitude * (min_step <= 5 * magnitude ? 5 : 10)
        if (min_step <= 2 * magnitude) { tic_step = magnitude * 2 }
        get_tic(i) = 1 + i * tic_step
        normalize_x(x) = (x - x_min) / (x_max - x_min)
    } else {
        x_min = exists('is_ratio_plot') ? min_value / 1.6 : 10.0 ** floor(log10(min_value / 1.05))
        x_max = exists('is_ratio_plot') ? max_value * 2 : 10.0 ** ceil(log10(max_value * 1.5))
        margin_factor = exists('is_ratio_plot') ? 1 : (x_max / x_min) ** 0.04 # space for the outermost tic labels
        x_min = x_min / margin_factor
        x_max = x_max * margin_factor
        log_base = exists('is_ratio_plot') && x_max / x_min < 100 ? 2.0 : 10.0
        max_tic_width = max(get_tic_width(10.0 ** ceil(log10(x_min))), get_tic_width(10.0 ** floor(log10(x_max))))
        tic_step = ceil(log(x_max / x_min) / log(log_base) * (max(max_tic_width, 40) + 10) / panel_width)
        get_tic(i) = log_base ** (i * tic_step)
        normalize_x(x) = log(x / x_min) / log(x_max / x_min)
        set logscale x
    }
    set xrange [x_min:x_max]
    set format x tic_format
    set xtics ()
    do for [i = -20:20] {
        # Omit a tic whose label could overlap the next panel's. Repeat labels above, because a plot can be tall.
        edge_distance = min(normalize_x(get_tic(i)), 1 - normalize_x(get_tic(i))) * panel_width
        if (edge_distance > -0.01 && get_tic(i) > 1e-12 && get_tic_width(get_tic(i)) / 2 < edge_distance + panel_gap / 2 - 4) {
            set xtics add (get_tic(i))
            set label 50 + i gprintf(tic_format, get_tic(i)) at first get_tic(i), graph 1 center offset 0, 0.6
        }
    }
    set yrange [row_count + 1 : 0]
    set ytics 1, 1, row_count scale 0 format ''
    x = left_margin + (panel - 1) % column_count * (panel_width + panel_gap)
    do for [row = 1:(x == left_margin ? row_count : 0)] {
        set label 1000 + row labels[row] at graph 0, first row right offset -1, 0
    }
    set lmargin at screen to_screen_x(x)
    set rmargin at screen to_screen_x(x + panel_width)
    set tmargin at screen to_screen_y(top_margin + (panel - 1) / column_count * band_height + 44)
    set bmargin at screen to_screen_y(top_margin + ((panel - 1) / column_count + 1) * band_height - 34)
    if (exists('is_ratio_plot')) { set arrow 1 from 1, graph 0 to 1, graph 1 nohead linecolor rgb '#1a1a1a' }

    plot for [series = series_count:1:-1] data_file using (strcol('note') eq '' ? select_value(panel, series, column('value')) : NaN): \
             (compute_y(series)):'low':'high' with xerrorbars linetype series notitle, \
         for [series = 1:series_count] data_file using (column('bound') != 0 ? select_value(panel, series, column('value')) : NaN): \
             (compute_y(series)):(column('value') * (column('bound') > 0 ? 0.5 : -0.33)):(0) \
             with vectors head size screen 0.007, 30 fixed linetype series notitle, \
         data_file using (0.99):'row':(column('panel') == panel ? strcol('note') : '') axes x2y1 \
             with labels right textcolor rgb colours[2] notitle
    unset label
}
unset multiplot
