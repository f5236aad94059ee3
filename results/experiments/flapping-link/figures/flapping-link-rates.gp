# Edit, then run in this directory: gnuplot flapping-link-rates.gp
name = "flapping-link-rates"; data = name.".csv"
width = 7.0; height = 3.6 # inches
set encoding utf8; set datafile separator ","
set style line 1 lc rgb "#755e9b" pt 7 dt 1 lw 1.6; fill1 = "#8f72bd"; pale1 = "#d2c7e5"
set style boxplot fraction 1 nooutliers; set pointintervalbox 1e-3
set palette defined (0 "#d9d9d9", 0.35 "#f2b134", 0.7 "#c2334d", 1 "#2b0a3d")
# A value y over its bar: three digits, but no more than so many decimals.
places(y, most) = y == 0 ? 0 : (n = 2 - floor(log10(abs(y) * 1.0005)), n < 0 ? 0 : n > most ? most : n)
shown(v, y, most) = sprintf(sprintf("%%.%df", places(y, most)), v)
# Where no installed font has a character, only the SVG keeps it.
by_format(whole, coded) = format eq "svg" ? whole : coded
set cbrange [0:1]; set key Left reverse samplen 2.5
do for [format in "svg png pdf"] {
if (format eq "svg") { set terminal svg size 100*width,100*height dynamic noenhanced font "Helvetica,12.5" background "white"; dot = 1.0; em = 12.5 }
if (format eq "png") { set terminal pngcairo size 200*width,200*height noenhanced font "Helvetica,9" fontscale 2.08 linewidth 2; dot = 2.2; em = 9.0 }
if (format eq "pdf") { set terminal pdfcairo size width,height noenhanced font "Helvetica,9" fontscale 0.72 linewidth 1.3; dot = 0.66; em = 9.0 }
set output name.".".format; set multiplot
set grid ytics back lt 1 lc rgb "#e6e6e6" lw 0.7

set lmargin at screen 0.097; set rmargin at screen 0.313
set tmargin at screen 0.800; set bmargin at screen 0.161; unset label
set label "ECMP" at screen 0.205,0.839 center font sprintf("Helvetica,%g", 1.00*em)
set label "Time (µs)" at screen 0.538,0.050 center font sprintf("Helvetica,%g", 1.00*em)
set label "Rate of a flow (Gb/s)" at screen 0.026,0.481 center font sprintf("Helvetica,%g", 1.00*em) rotate by 90
unset logscale; set border 3 lc rgb "#444444"
set xtics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set xrange [-277:8552]; set xtics 5000 format "%.10g"
set ytics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set yrange [0:409.635408]; set ytics 100 format "%.10g"
plot NaN notitle, \
  data skip 1 every ::0::99 using 1:2 with lines ls 1 notitle

set lmargin at screen 0.430; set rmargin at screen 0.646
set tmargin at screen 0.800; set bmargin at screen 0.161; unset label
set label "adaptive" at screen 0.538,0.839 center font sprintf("Helvetica,%g", 1.00*em)
set label "Rate of a flow (Gb/s)" at screen 0.359,0.481 center font sprintf("Helvetica,%g", 1.00*em) rotate by 90
unset logscale; set border 3 lc rgb "#444444"
set xtics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set xrange [-277:8552]; set xtics 5000 format "%.10g"
set ytics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set yrange [0:409.635408]; set ytics 100 format "%.10g"
plot NaN notitle, \
  data skip 1 every ::100::199 using 1:2 with lines ls 1 notitle

set lmargin at screen 0.763; set rmargin at screen 0.979
set tmargin at screen 0.800; set bmargin at screen 0.161; unset label
set label "MRC" at screen 0.871,0.839 center font sprintf("Helvetica,%g", 1.00*em)
set label "Rate of a flow (Gb/s)" at screen 0.692,0.481 center font sprintf("Helvetica,%g", 1.00*em) rotate by 90
unset logscale; set border 3 lc rgb "#444444"
set xtics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set xrange [-277:8552]; set xtics 5000 format "%.10g"
set ytics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set yrange [0:409.635408]; set ytics 100 format "%.10g"
plot NaN notitle, \
  data skip 1 every ::200::273 using 1:2 with lines ls 1 notitle

unset logscale; unset border; unset tics; unset grid; unset label
set label "The mean rate into the link\047s leaf, with outages of 1 ms" at screen 0.500,0.953 center font sprintf("Helvetica Bold,%g", 1.00*em)
plot [0:1][0:1] NaN notitle
unset multiplot; unset output
}
