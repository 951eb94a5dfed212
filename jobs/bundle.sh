#!/usr/bin/env bash
# Packs the program, the CUDA module, gpu-check with its tests and benchmarks, the Slurm scripts, mpirun and their
# libraries, to run where nothing can be installed. The host supplies glibc and the NVIDIA driver.
# Usage: jobs/bundle.sh OUT.tar.gz
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

if (($# != 1)) || [[ $1 == -* || ! -d $(dirname "$1") || -d $1 ]]; then
  echo "Usage: $0 OUT.tar.gz    (in a folder that exists)" >&2
  exit 2
fi
archive=$1
most_bytes=$((45 * 1024 * 1024))
programs=(infogeo kernel_tests kernel_bench)
need_programs patchelf:patchelf libdeflate-gzip:libdeflate-tools
configure release
if grep -q 'build library_bench:' "$repository/build/release/build.ninja"; then programs+=(library_bench); fi
build "${programs[@]}"

work=$(mktemp -d)
trap 'rm -rf "$work" "$archive.draft"' EXIT
bundle="$work/infogeo"
mkdir -p "$bundle"/{bin,jobs,lib/openmpi,lib/pmix,libexec,share}

for program in "${programs[@]}"; do strip -o "$bundle/bin/$program" "$repository/build/release/bin/$program"; done
cp "$repository"/{bench/wikipedia_pass.sh,jobs/gpu-check-workloads.sh} "$bundle/bin/"
cp "$repository/jobs/gpu-check.sh" "$bundle/bin/gpu-check"
ln -s bin/gpu-check "$bundle/gpu-check"
cp "$repository"/jobs/{*.sbatch,scaling.py} "$bundle/jobs/"
sed -i 's|build/release/bin/infogeo|bin/infogeo|' "$bundle"/jobs/*.sbatch
if [[ -e $repository/build/release/lib/libinfogeo_cuda.so ]]; then
  cp "$repository/build/release/lib/libinfogeo_cuda.so" "$bundle/lib/"
else
  echo "Warning: nvcc was not found, so this bundle has no CUDA module." >&2
fi

# libraries_of FILE... prints the path of each library that they load.
libraries_of() { ldd "$@" | awk '$2 == "=>" && $3 ~ /^\// {print $3}' | sort -u; }

# Open MPI with the plugins for one host; those for fabrics and schedulers need the site's own libraries.
cp -L "$(command -v mpirun)" "$bundle/libexec/mpirun"
cp "$repository/jobs/mpirun-here.sh" "$bundle/libexec/"
mpi_path() { ompi_info --parsable --path "$1" | cut -d: -f3; }
cp -rL "$(mpi_path pkgdatadir)" "$bundle/share/openmpi"
for plugin in "$(mpi_path pkglibdir)"/mca_*.so; do
  case ${plugin##*/} in
    *ucx* | *uct* | *ofi* | *psm* | *openib* | *usnic*) ;;
    mca_atomic_* | mca_memheap_* | mca_scoll_* | mca_spml_* | mca_sshmem_*) ;; # OpenSHMEM
    *) cp -L "$plugin" "$bundle/lib/openmpi/" ;;
  esac
done
pmix=$(libraries_of "$bundle"/lib/openmpi/*.so | grep '/libpmix\.so' | head -n 1 || true)
if [[ -n $pmix ]]; then
  find "$(dirname "$(realpath "$pmix")")" -path '*/pmix/*mca_*.so' -exec cp -L -t "$bundle/lib/pmix" {} +
fi
cat >"$bundle/bin/mpirun" <<'LAUNCHER'
#!/usr/bin/env bash
# The bundle's own Open MPI, for ranks on this host.
bundle=$(dirname "$(dirname "$(realpath "$0")")")
export OPAL_PREFIX=$bundle OPAL_PKGDATADIR=$bundle/share/openmpi HWLOC_PLUGINS_PATH=$bundle/lib/hwloc
export OMPI_MCA_mca_base_component_path=$bundle/lib/openmpi PMIX_PKGLIBDIR=$bundle/lib/pmix
PATH=$bundle/libexec:$PATH exec "$bundle/libexec/mpirun-here.sh" "$@"
LAUNCHER
chmod +x "$bundle/bin/mpirun"

binaries() {
  local file
  find "$bundle" -type f -print0 | while IFS= read -r -d '' file; do
    if cmp -sn 4 "$file" <(printf '\177ELF'); then printf '%s\0' "$file"; fi
  done
}
mapfile -d '' packed < <(binaries)
libraries_of "${packed[@]}" | grep -Ev '/lib(c|m|dl|rt|pthread|resolv|util)\.so' | xargs cp -nL -t "$bundle/lib"

# A third of ICU's data sorts text and names places, units and times in every language. Nothing here asks for that.
for icu in "$bundle"/lib/libicudata.so.*; do
  if [[ ! -e $icu ]] || ! command -v icupkg >/dev/null; then continue; fi
  package=$work/icudt${icu##*.}l.dat symbol=icudt${icu##*.}_dat
  objcopy -O binary --only-section=.rodata "$icu" "$package"
  printf '%s/*\n' coll curr lang rbnf region translit unit zone >"$work/unused.txt"
  icupkg --remove "$work/unused.txt" "$package"
  printf '.section .rodata\n.balign 16\n.globl %s\n.type %s, %%object\n%s: .incbin "%s"\n' "$symbol" "$symbol" "$symbol" "$package" |
    "${CXX:-g++}" -x assembler - -shared -nostdlib -Wl,-z,noexecstack,-soname,"${icu##*/}" -o "$icu"
done
while IFS= read -r -d '' binary; do
  patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to="$(dirname "$binary")" "$bundle/lib")" "$binary"
done < <(binaries)

glibc=$(binaries | xargs -0 objdump -p | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1)
needs="$(uname -m) Linux with glibc ${glibc#GLIBC_} or newer"
cat >"$bundle/README" <<TEXT
$("$bundle/bin/infogeo" --version), for $needs. It runs from any folder.
GPUs need the NVIDIA driver. NCCL, cuBLAS and cuSOLVER are taken from the node, if it has them.

  ./gpu-check                          proves this node in under 8 minutes; --help lists its parts
  bin/infogeo doctor                   what is found here, what is wrong, and the cure
  bin/infogeo bench                    each workload's speed
  bin/mpirun -n 2 bin/infogeo ...      ranks on this host
  sbatch jobs/multi-gpu.sbatch ...     ranks on several nodes; each script says how at its top
  bin/wikipedia_pass.sh --device cuda  one pass over 3.8 million generated documents
TEXT

tar -C "$work" --owner=0 --group=0 -cf "$work/bundle.tar" infogeo
libdeflate-gzip -12 -c "$work/bundle.tar" >"$archive.draft"
bytes=$(stat -c %s "$archive.draft")
if ((bytes > most_bytes)); then
  echo "The bundle has $((bytes >> 20)) MiB, over the limit of $((most_bytes >> 20)) MiB." >&2
  exit 1
fi
mv "$archive.draft" "$archive"
echo "$archive: $((bytes >> 20)) MiB, for $needs. Unpack it with tar -xzf and read infogeo/README."
