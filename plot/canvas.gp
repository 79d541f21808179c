# Starts an SVG image that is `height` pixels tall, and draws the legend.
set terminal svg size width, height dynamic noenhanced font font_family.',12' background '#ffffff' name plot_name
if (!exists('to_stdout')) { set output plot_name.'.svg' }
to_screen_x(pixels) = pixels / real(width)
to_screen_y(pixels) = 1 - pixels / real(height)
do for [i = 1:series_count] {
    if (series_names[i] ne '') {
        set label 100 + i series_names[i] at screen to_screen_x(legend_x[i]), to_screen_y(20 * legend_line[i] - 4) \
            left point linetype i pointtype point_types[(i - 1) % 8 + 1] pointsize 0.8 offset 1, -0.2
    }
}
set multiplot
