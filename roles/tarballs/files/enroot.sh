# Makes enroot's own two packages. $1 holds source/.
cp -R --preserve=timestamps "$1/source" source
cd source

# A release tarball lacks the git submodules. The system's C library, kernel headers and makeself stand in.
cp /usr/bin/makeself deps/makeself/makeself.sh
touch deps/linux-headers/.stamp
export FORCE_GLIBC=1 DEB_BUILD_OPTIONS=noautodbgsym LOGNAME=build DEBFULLNAME=Slurmwright DEBEMAIL=root@localhost

# glibc has these two only from 2.38 on, which is after Debian 12 and Ubuntu 22.04.
printf '__SIZE_TYPE__ %s(char *, const char *, __SIZE_TYPE__);\n' strlcpy strlcat >../strl.h
export DEB_CPPFLAGS_APPEND="-include ${PWD%/*}/strl.h"
export DEB_LDFLAGS_APPEND="-Wl,-u,strlcpy,-u,strlcat $(cc -print-file-name=libbsd.a)"

version=$(sed -n 's/^VERSION *:= *//p' Makefile)
dh_make --yes --defaultless --single --copyright apache --templates "$PWD/pkg/deb" \
    --packagename "enroot_$version" --createorig
cp -R pkg/deb/source debian
dpkg-buildpackage --build=binary --no-sign --no-pre-clean --jobs=1
