// Makes Debian packages inside a sandbox, so that no mirror is needed.

/** Defines `deb NAME VERSION [CONTROL LINE] [POSTINST]`, which builds a package whose one program prints both. */
export const DEB = String.raw`deb() {
  rm -rf /tmp/p; mkdir -p /tmp/p/DEBIAN /tmp/p/usr/bin
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: netclode\nDescription: test\n%b' "$1" "$2" "$3" >/tmp/p/DEBIAN/control
  printf '#!/bin/sh\necho %s %s\n' "$1" "$2" >"/tmp/p/usr/bin/$1"
  printf '#!/bin/sh\n%s\n' "$4" >/tmp/p/DEBIAN/postinst
  chmod 755 /tmp/p/usr/bin/* /tmp/p/DEBIAN/postinst
  dpkg-deb --root-owner-group -b /tmp/p "$1_$2.deb" >/dev/null
}`;
