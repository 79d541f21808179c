# Sets the style and loads the data that every plot shares. The caller sets `plot_name` first.
# To run a script manually: cd results/RUN && gnuplot ../../plot/NAME.gp, which writes NAME.svg.
set encoding utf8
set datafile separator comma
data_file = 'plot-data/'.plot_name.'.csv'

# Okabe and Ito's colours, which colour-blind readers can distinguish. The point types differ too.
array colours[8] = ['#0072b2', '#d55e00', '#555555', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#000000']
array point_types[8] = [7, 5, 9, 13, 11, 15, 6, 4]
do for [i = 1:8] {
    set linetype i linecolor rgb colours[i] linewidth 1.4 pointtype point_types[i] pointsize 0.6
}
set linetype cycle 8
set style line 10 linecolor rgb '#e2e2e2' linewidth 1
set border 3 linecolor rgb '#555555'
set tics nomirror out scale 0.5, 0.25 textcolor rgb '#1a1a1a'
set micro
set pointintervalbox 0
unset key

# Labels are in a fixed-width font, so that margins can be computed in pixels.
font_family = 'DejaVu Sans Mono, Menlo, Consolas, monospace'
character_width = 7.3
width = 900

max(a, b) = a > b ? a : b
min(a, b) = a < b ? a : b
stats data_file using 'panel' nooutput
panel_count = int(STATS_max)
stats data_file using 'row' nooutput
row_count = int(STATS_max)
stats data_file using 'series' nooutput
series_count = int(STATS_max)

# Names are percent-encoded in the data file. They are decoded as strings and never evaluated.
parse_hex_digit(text, i) = strstrt('0123456789ABCDEF', text[i:i]) - 1
get_prefix(text, length) = length == 0 ? '' : text[1:length]
decode_escape(text, i) = i == 0 ? text : get_prefix(text, i - 1) \
    .sprintf('%c', 16 * parse_hex_digit(text, i + 1) + parse_hex_digit(text, i + 2)).decode_name(text[i + 3:*])
decode_name(text) = decode_escape(text, strstrt(text, '%'))
array labels[row_count]
array series_names[series_count]
do for [i = 1:series_count] { series_names[i] = '' }
max_label_length = 0
stats data_file using (labels[int(column('row'))] = decode_name(strcol('label')), \
                  series_names[int(column('series'))] = decode_name(strcol('series_name')), \
                  max_label_length = max(max_label_length, strlen(decode_name(strcol('label')))), 0) nooutput

# Computes the positions of the legend entries at the top, wrapped to `width`.
array legend_x[series_count]
array legend_line[series_count]
x = 20
legend_line_count = 1
do for [i = 1:series_count] {
    entry_width = series_names[i] eq '' ? 0 : character_width * strlen(series_names[i]) + 40
    if (x + entry_width > width) { x = 20; legend_line_count = legend_line_count + 1 }
    legend_x[i] = x
    legend_line[i] = legend_line_count
    x = x + entry_width
}
legend_height = 20 * legend_line_count + 10

# Returns `value` if the current data row belongs to that panel and series, and otherwise NaN.
select_value(panel, series, value) = column('panel') == panel && column('series') == series ? value : NaN
