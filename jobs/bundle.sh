#!/usr/bin/env bash
# Packs the program, the CUDA module, the Python package, gpu-check with all that it runs, the Slurm scripts, mpirun and
# their libraries, to run where nothing can be installed. The host supplies glibc and the NVIDIA driver.
# Usage: jobs/bundle.sh OUT.tar.gz [PYTHON]    the Python that the nodes have; the default is a 3.12
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

if (($# < 1 || $# > 2)) || [[ $1 == -* || ! -d $(dirname "$1") || -d $1 ]]; then
  echo "Usage: $0 OUT.tar.gz [PYTHON]    (OUT in a folder that exists)" >&2
  exit 2
fi
archive=$1
most_bytes=$((56 * 1024 * 1024)) # so that it and a checkout together stay under 64 MiB
programs=(infogeo kernel_tests kernel_bench)
need_programs patchelf:patchelf libdeflate-gzip:libdeflate-tools
want_stop_words
configure release
modules=()
if grep -q 'build infogeo_cuda:' "$repository/build/release/build.ninja"; then
  programs+=(library_bench hot_kernels) modules=(infogeo_cuda infogeo_cuda_variants)
else
  echo "Warning: nvcc was not found, so this bundle has no CUDA module." >&2
fi
build "${programs[@]}" "${modules[@]}"

work=$(mktemp -d)
trap 'rm -rf "$work" "$archive.draft"' EXIT
bundle="$work/infogeo"
mkdir -p "$bundle"/{bin,jobs,lib/openmpi,lib/pmix,lib/c++,libexec/gpu,share/text}

for program in "${programs[@]}"; do strip -o "$bundle/bin/$program" "$repository/build/release/bin/$program"; done
cp "$repository"/{bench/wikipedia_pass.sh,jobs/gpu-check-*.sh} "$bundle/bin/"
cp "$repository/build/release/stop-words-NOTICE.txt" "$bundle/share/"
cp "$repository"/bench/gpu/*.py "$bundle/libexec/gpu/"
cp "$repository/jobs/gpu-check.sh" "$bundle/bin/gpu-check"
ln -s bin/gpu-check "$bundle/gpu-check"
cp "$repository"/jobs/{*.sbatch,scaling.py} "$bundle/jobs/"
sed -i 's|build/release/bin/infogeo|bin/infogeo|' "$bundle"/jobs/*.sbatch
for module in "${modules[@]}"; do strip -o "$bundle/lib/lib$module.so" "$repository/build/release/lib/lib$module.so"; done

if [[ -e /usr/share/dictd/foldoc.index ]] || install_packages dict-foldoc; then
  cp /usr/share/dictd/foldoc.* "$bundle/share/text/"
  cp /usr/share/doc/dict-foldoc/copyright /usr/share/common-licenses/GFDL "$bundle/share/text/" || true
else
  echo "Warning: this bundle has no text, so gpu-check will skip its topic model." >&2
fi

python=${2:-}
if [[ -z $python ]] && python3.12 -c '' 2>/dev/null; then
  python=python3.12
elif [[ -z $python ]] && conda_environment "$repository/build/python3.12" python=3.12; then
  python=$repository/build/python3.12/bin/python
fi
if [[ -n $python ]]; then
  plain_wheel "$python"
  "$python" -m zipfile --extract "$wheel_folder"/plain/*.whl "$bundle/python"
  rm -rf "${bundle:?}"/python/infogeo/{bin,lib}
  ln -s ../../bin ../../lib "$bundle/python/infogeo/"
  strip "$bundle"/python/infogeo/_core.*.so
  python_note="for $("$python" -c 'import sys; print("Python %d.%d" % sys.version_info[:2])')"
else
  echo "Warning: there is no Python 3.12, so this bundle has no Python package. Name a Python after OUT." >&2
  python_note="not in this bundle"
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
# The C++ runtime is for the programs alone: in Python it would shadow a newer one that other packages need.
mv "$bundle"/lib/lib{stdc++,gcc_s}.so.* "$bundle/lib/c++/"
while IFS= read -r -d '' binary; do
  path=\$ORIGIN/$(realpath --relative-to="$(dirname "$binary")" "$bundle/lib")
  case $binary in
    "$bundle"/python/*) patchelf --force-rpath --set-rpath "$path" "$binary" ;; # so Python's own path counts too
    "$bundle"/lib/lib*) patchelf --set-rpath "$path" "$binary" ;;
    *) patchelf --set-rpath "$path:$path/c++" "$binary" ;;
  esac
done < <(binaries)

glibc=$(binaries | xargs -0 objdump -p | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1)
needs="$(uname -m) Linux with glibc ${glibc#GLIBC_} or newer"
cat >"$bundle/README" <<TEXT
$("$bundle/bin/infogeo" --version), for $needs. It runs from any folder.
GPUs need the NVIDIA driver. NCCL, cuBLAS and cuSOLVER are taken from the node, if it has them.

  ./gpu-check --folder out             proves and times this node; --help lists its parts
  ./gpu-check --folder out variants    times each tuning of the hot kernels
  ./gpu-check --folder out profile     runs ncu and compute-sanitizer; each of the three takes under 9 minutes
  bin/infogeo doctor                   what is found here, what is wrong, and the cure
  bin/infogeo bench                    each workload's speed
  bin/mpirun -n 2 bin/infogeo ...      ranks on this host
  sbatch jobs/multi-gpu.sbatch ...     ranks on several nodes; each script says how at its top
  bin/wikipedia_pass.sh --device cuda  one pass over 3.8 million generated documents
  PYTHONPATH=python python3            the Python package, $python_note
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
