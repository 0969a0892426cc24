"""Small container images, made from the lab host's own programs, since no registry can be reached."""

ROOT_FILE_SYSTEM = """
rm -rf rootfs && mkdir -p rootfs/{etc,proc,sys,dev,tmp,home,usr/bin,usr/lib,usr/lib64} && cd rootfs
ln -s usr/bin bin && ln -s usr/lib lib && ln -s usr/lib64 lib64
for program in /usr/bin/{sh,bash,cat,id,ls,pwd,touch,tty,sleep}; do
    cp -L $program usr/bin/
    ldd $program | grep -o '/[^ ]*' | xargs -I{} cp -L --parents {} .
done
echo inside >etc/marker && touch etc/passwd etc/group && cd ..
"""
