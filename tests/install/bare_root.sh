#!/usr/bin/env bash
# Sourced by a test: a root that has glibc, a shell and its tools, and nothing else.

isolate=(unshare --map-root-user --mount --net)
if ((EUID == 0)); then isolate=(unshare --mount --net); fi

# make_bare_root FOLDER, or exits if there are no namespaces.
make_bare_root() {
  local tool
  if ! "${isolate[@]}" true; then echo "Skipped the bare root: it needs namespaces." && exit; fi
  root=$1
  mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp,usr/bin,opt,python}
  echo "root:x:0:0::/:/bin/bash" >"$root/etc/passwd"
  for tool in bash sh env awk cat cmp date dirname getconf grep head mkdir mktemp paste realpath rm sed seq sleep tail tee timeout touch; do
    cp -L "$(type -P "$tool")" "$root/usr/bin/"
  done
  cp "$root"/usr/bin/{sh,bash} "$root/bin/"
  {
    ldd "$root"/usr/bin/* | grep -E '^\s' | grep -oE '/(lib|usr)[^ ]*'
    ls "$(ldd "$root/usr/bin/sh" | grep -oE '/[^ ]*/libc\.so' | xargs dirname)"/lib{m,dl,rt,pthread,resolv,util}.so.[0-9]
  } | sort -u | xargs cp -L --parents -t "$root"
  if find "$root"/{lib*,usr} | grep -E 'lib(stdc|gomp|mpi|hdf5|z\.|cu)'; then exit 1; fi
}

# in_bare_root COMMAND... runs it there, without a network. If $python_prefix is set, that Python is at /python.
in_bare_root() {
  # shellcheck disable=SC2016 # the inner shell expands it
  "${isolate[@]}" sh -ec 'root=$1 python=$2; shift 2; ip link set lo up
    for part in dev proc sys; do mount --rbind "/$part" "$root/$part"; done
    if [ -n "$python" ]; then mount --bind -o ro "$python" "$root/python"; fi
    exec env -i PATH=/usr/bin:/python/bin "$(command -v chroot)" "$root" "$@"' sh "$root" "${python_prefix:-}" "$@"
}
