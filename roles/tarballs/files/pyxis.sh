# Makes pyxis's own package. $1 holds source/, and Slurm's headers in headers/.
cp -R --preserve=timestamps "$1/source" source
cd source
export CPATH="$1/headers/usr/include" DEB_BUILD_OPTIONS=noautodbgsym
dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
