#!/usr/bin/env bash
# Follows the README's first line in a new Debian 12 that has only apt. Needs root, and compiles the program.
# Usage: tests/install/bare_debian_test.sh [COMMAND]    the default is jobs/quickstart.sh
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../../jobs/setup.sh"

need_programs debootstrap:debootstrap
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase bookworm "$root" >/dev/null
cp /etc/hosts "$root/etc/"
mkdir "$root/infogeo"
git -C "$repository" archive HEAD | tar -x -C "$root/infogeo"

# The mounts end with their namespace.
# shellcheck disable=SC2016
unshare --mount bash -ec 'for tree in proc sys dev; do mount --rbind "/$tree" "$1/$tree"; done
  env -i HOME=/root PATH=/usr/sbin:/usr/bin chroot "$1" bash -c "cd /infogeo && $2"' bash "$root" "${1:-jobs/quickstart.sh}"
