# Edit, then run in this directory: gnuplot validation-networks.gp
name = "validation-networks"; data = name.".csv"
width = 7.0; height = 4.4 # inches
set encoding utf8; set datafile separator ","
set style line 1 lc rgb "#755e9b" pt 7 dt 1 lw 1.6; fill1 = "#8f72bd"; pale1 = "#d2c7e5"
set style line 2 lc rgb "#265289" pt 7 dt 1 lw 1.6; fill2 = "#2c5f9e"; pale2 = "#abbfd8"
set style line 3 lc rgb "#b86825" pt 5 dt 2 lw 1.6; fill3 = "#e8832e"; pale3 = "#f6cdab"
set style line 4 lc rgb "#749e8f" pt 9 dt 4 lw 1.6; fill4 = "#a3dfc9"; pale4 = "#daf2e9"
set style line 5 lc rgb "#5e2845" pt 13 dt 5 lw 1.6; fill5 = "#6b2d4e"; pale5 = "#c4abb8"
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

set lmargin at screen 0.097; set rmargin at screen 0.980
set tmargin at screen 0.841; set bmargin at screen 0.182; unset label
set label "Weft over published" at screen 0.026,0.511 center font sprintf("Helvetica,%g", 1.00*em) rotate by 90
unset logscale; set border 3 lc rgb "#444444"
set xtics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set xrange [-0.6:14.6]; set xtics scale 0 rotate by 35 right ("Domke" 0, "DCQCN" 1, "HPCC" 2, "REPS" 3, "Leonardo" 4, "DeepSeek" 5, "Nanjing" 6, "Meta" 7, "HammingMesh" 8, "SuperSim" 9, "Bound" 10, "CODES" 11, "MRC" 12, "Spectrum-X" 13, "HPN" 14)
set ytics out nomirror scale 0.5,0 norotate textcolor rgb "black"
set logscale y; set yrange [0.135280123:3.1181387]; set ytics ("0.1" 0.1, "0.2" 0.2, "0.5" 0.5, "1" 1, "2" 2, "5" 5, "10" 10, "20" 20, "50" 50)
plot NaN notitle, \
  data skip 1 every ::0::36 using 1:2 with points ls 2 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::37::47 using 1:2 with points ls 3 lw 1 ps 1*dot notitle, \
  data skip 1 every ::48::87 using 1:2 with points ls 4 lw 1 ps 0.75*dot notitle, \
  data skip 1 every ::88::94 using 1:2 with points ls 5 lw 1 ps 1*dot notitle, \
  data skip 1 every ::95::96 using 1:2 with lines lc rgb "#777777" dt 2 lw 0.9 notitle

unset logscale; unset border; unset tics; unset grid; unset label
set label "Networks: Weft against 95 known results" at screen 0.500,0.961 center font sprintf("Helvetica Bold,%g", 1.00*em)
plot [0:1][0:1] NaN notitle, \
  keyentry with points ls 2 lw 1 ps 0.75*dot title "hardware" at screen 0.245,0.895, \
  keyentry with points ls 3 lw 1 ps 1*dot title "weak" at screen 0.423,0.895, \
  keyentry with points ls 4 lw 1 ps 0.75*dot title "simulator" at screen 0.564,0.895, \
  keyentry with points ls 5 lw 1 ps 1*dot title "computed" at screen 0.751,0.895
unset multiplot; unset output
}
