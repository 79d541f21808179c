# Draws a heat map of workloads against LLVM releases. The column `fit` sets a cell's colour: it is the cost
# divided by that of the fastest stock release. `slope` is 1 if the cell is clearly slower than the previous release.
plot_name = 'releases'
script_directory = ARG0[1:strlen(ARG0) - strlen(plot_name.'.gp')]
load script_directory.'common.gp'
stats data_file using (unit_name = strcol('panel_name'), 0) nooutput
left_margin = character_width * max_label_length + 24
cell_width = min((width - left_margin - 20.0) / series_count, 150)

# The headings are rotated if one is wider than its column.
array headings[series_count]
max_heading_width = 0
do for [series = 1:series_count] {
    headings[series] = series_names[series]
    series_names[series] = ''
    max_heading_width = max(max_heading_width, character_width * strlen(headings[series]))
}
is_rotated = max_heading_width > cell_width - 4
if (is_rotated) { cell_width = min(cell_width, (width - left_margin - 0.87 * max_heading_width) / series_count) }
top_margin = 48 + (is_rotated ? max_heading_width / 2 : 0)
height = top_margin + 19 * row_count + 92
load script_directory.'canvas.gp'

set lmargin at screen to_screen_x(left_margin)
set rmargin at screen to_screen_x(left_margin + cell_width * series_count)
set tmargin at screen to_screen_y(top_margin)
set bmargin at screen to_screen_y(height - 92)
set xrange [0.5 : series_count + 0.5]
set yrange [row_count + 0.5 : 0.5]
unset border
unset xtics
unset ytics
set label 1 unit_name.' inside ORC''s emits and fails' at screen to_screen_x(left_margin), to_screen_y(14) left
set label 2 'A frame: clearly slower than the release before it' at screen to_screen_x(left_margin), to_screen_y(height - 76) left
do for [series = 1:series_count] {
    set label 200 + series headings[series] at first series, graph 1 center offset 0, 0.7
    if (is_rotated) { set label 200 + series left rotate by 30 }
}
do for [row = 1:row_count] { set label 1000 + row labels[row] at graph 0, first row right offset -1, 0 }

set logscale cb
set cbrange [0.1 : 100]
# The page's dark mode inverts lightness. Only light cells then keep a contrast ratio of 4.5 with their text.
set palette defined (-1 '#7fb8de', 0 '#f7f7f7', 1 '#f9c785', 2 '#f79660')
set colorbox horizontal user origin screen to_screen_x(left_margin), to_screen_y(height - 46) size screen to_screen_x(400), 12.0 / height
set cbtics 0.1, 10 format '%g×' offset 0, 0.3
unset mcbtics
set cblabel 'against the fastest stock release' offset 0, 0.8

format_small_value(value) = sprintf(value >= 9.95 ? '%.1f' : '%.2f', value)
format_cell(value) = value >= 99.5 ? sprintf('%.0f', value) : format_small_value(value)
plot data_file using 'series':'row':(0.49):(0.46):'fit' with boxxyerror fillstyle solid noborder linecolor palette, \
     data_file using (column('slope') == 1 ? column('series') : NaN):'row':(0.48):(0.44) \
         with boxxyerror fillstyle empty linecolor rgb '#1a1a1a' linewidth 1.2, \
     data_file using 'series':'row':((column('bound') > 0 ? '>' : '').format_cell(column('value'))) with labels
unset multiplot
