# Debian's /etc/profile resets PATH, so this puts mise's tools and the user's own programs back in front.
PATH=$HOME/.local/share/mise/shims:$HOME/.local/bin:$PATH:/usr/local/sbin:/usr/sbin
export PATH
