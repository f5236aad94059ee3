# Edit, then run in this directory: gnuplot validation-collectives.gp
name = "validation-collectives"; data = name.".csv"
width = 7.0; height = 3.8 # inches
set encoding utf8; set datafile separator ","
set style line 1 lc rgb "#755e9b" pt 7 dt 1 lw 1.6; fill1 = "#8f72bd"; pale1 = "#d2c7e5"
set style line 2 lc rgb "#42256d" pt 7 dt 1 lw 1.6; fill2 = "#4b2a7b"; pale2 = "#b7aaca"
set style line 3 lc rgb "#b18302" pt 5 dt 2 lw 1.6; fill3 = "#e6ab02"; pale3 = "#f5dd9a"
set style line 4 lc rgb "#a62c42" pt 9 dt 4 lw 1.6; fill4 = "#c2334d"; pale4 = "#e7adb8"
set style line 5 lc rgb "#6995aa" pt 13 dt 5 lw 1.6; fill5 = "#8ecae6"; pale5 = "#d2eaf5"
set style line 6 lc rgb "#275c28" pt 11 dt 3 lw 1.6; fill6 = "#2d6a2e"; pale6 = "#abc3ab"
set style boxplot fraction 1 nooutliers; set pointintervalbox 1e-3
set palette defined (0 "#d9d9d9", 0.35 "#f2b134", 0.7 "#c2334d", 1 "#2b0a3d")
# A value y over its bar: three digits, but no more than so many decimals.
places(y, most) = y == 0 ? 0 : (n = 2 - floor(log10(abs(y) * 1.0005)), n < 0 ? 0 : n > most ? most : n)
shown(v, y, most) = sprintf(sprintf("%%.%df", places(y, most)), v)
set cbrange [0:1]; set key Left reverse samplen 2.5
do for [format in "svg png pdf"] {
if (format eq "svg") { set terminal svg size 100*width,100*height dynamic noenhanced font "Helvetica,12.5" background "white"; dot = 1.0; em = 12.5 }
if (format eq "png") { set terminal pngcairo size 200*width,200*height noenhanced font "Helvetica,9" fontscale 2.08 linewidth 2; dot = 2.2; em = 9.0 }
if (format eq "pdf") { set terminal pdfcairo size width,height noenhanced font "Helvetica,9" fontscale 0.72 linewidth 1.3; dot = 0.66; em = 9.0 }
set output name.".".format; set multiplot
set grid ytics back lt 1 lc rgb "#e6e6e6" lw 0.7

set lmargin at screen 0.097; set rmargin at screen 0.480
set tmargin at screen 0.763; set bmargin at screen 0.158; unset label
set label "Measured time (µs)" at screen 0.288,0.053 center font sprintf("Helvetica,%g", 1.00*em)
set label "Predicted time (µs)" at screen 0.026,0.461 center font sprintf("Helvetica,%g", 1.00*em) rotate by 90
unset logscale; set border 3 lc rgb "#444444"
set xtics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set logscale x; set xrange [3.67959677:1005547.14]; set xtics ("1" 1, "10" 10, "100" 100, "1k" 1000, "10k" 10000, "100k" 100000, "1M" 1000000, "10M" 10000000)
set ytics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set logscale y; set yrange [3.67612341:1030543.29]; set ytics ("1" 1, "10" 10, "100" 100, "1k" 1000, "10k" 10000, "100k" 100000, "1M" 1000000, "10M" 10000000)
plot NaN notitle, \
  data skip 1 every ::0::1 using 1:2 with lines lc rgb "#777777" dt 2 lw 0.9 notitle, \
  data skip 1 every ::2::126 using 1:2 with points ls 2 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::127::439 using 1:2 with points ls 3 lw 1 ps 0.45*dot notitle, \
  data skip 1 every ::440::534 using 1:2 with points ls 4 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::535::594 using 1:2 with points ls 5 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::595::610 using 1:2 with points ls 6 lw 1 ps 0.75*dot notitle

set lmargin at screen 0.597; set rmargin at screen 0.964
set tmargin at screen 0.763; set bmargin at screen 0.158; unset label
set label "Size" at screen 0.780,0.053 center font sprintf("Helvetica,%g", 1.00*em)
set label "Error in time (%)" at screen 0.526,0.461 center font sprintf("Helvetica,%g", 1.00*em) rotate by 90
unset logscale; set border 3 lc rgb "#444444"
set xtics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set logscale x; set xrange [3.29436407:8.34388371e+10]; set xtics ("512 B" 512, "256 KiB" 262144, "128 MiB" 134217728, "64 GiB" 6.87194767e+10)
set ytics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set yrange [-77.5639413:38.3892922]; set ytics 20 format "%.10g"
plot NaN notitle, \
  data skip 1 every ::611::612 using 1:2 with lines lc rgb "#777777" dt 2 lw 0.9 notitle, \
  data skip 1 every ::613::737 using 1:2 with points ls 2 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::738::1050 using 1:2 with points ls 3 lw 1 ps 0.45*dot notitle, \
  data skip 1 every ::1051::1145 using 1:2 with points ls 4 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::1146::1205 using 1:2 with points ls 5 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::1206::1221 using 1:2 with points ls 6 lw 1 ps 0.75*dot notitle

unset logscale; unset border; unset tics; unset grid; unset label
set label "Predicted against measured: 609 rows, median error 4.2%, 90th percentile 18.5%" at screen 0.500,0.955 center font sprintf("Helvetica Bold,%g", 1.00*em)
plot [0:1][0:1] NaN notitle, \
  keyentry with points ls 2 lw 1 ps 0.75*dot title "all_gather" at screen 0.174,0.879, \
  keyentry with points ls 3 lw 1 ps 0.45*dot title "all_reduce" at screen 0.371,0.879, \
  keyentry with points ls 4 lw 1 ps 0.75*dot title "all_to_all" at screen 0.568,0.879, \
  keyentry with points ls 5 lw 1 ps 0.75*dot title "reduce_scatter" at screen 0.765,0.879, \
  keyentry with points ls 6 lw 1 ps 0.75*dot title "sendrecv" at screen 0.498,0.826
unset multiplot; unset output
}
