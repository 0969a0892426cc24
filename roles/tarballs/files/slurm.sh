# Makes SchedMD's own packages. $1 holds source/ and headers/, and $2 is the version that they get.
cp -R --preserve=timestamps "$1/source" source

# Slurm opens the driver's NVML when it runs. For configure, and to try the plugin, empty functions will do.
mkdir nvml
grep DECLDIR "$1/headers/usr/include/nvml.h" | grep -o 'nvml[A-Za-z0-9_]* *(' | tr -d ' (' | sort -u |
    sed 's/.*/void &(void) {}/' | gcc -shared -x c -o nvml/libnvidia-ml.so -
export CPATH="$1/headers/usr/include" LIBRARY_PATH="$PWD/nvml"

cd source
sed -i "1s/([^)]*)/($2)/" debian/changelog
# Debugging symbols would be stripped anyway, and link-time optimisation breaks the plugins.
export DEB_BUILD_OPTIONS="noautodbgsym optimize=-lto" DEB_CFLAGS_STRIP=-g
dpkg-buildpackage --build=binary --no-sign --jobs=auto
