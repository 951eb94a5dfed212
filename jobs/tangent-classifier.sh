#!/usr/bin/env bash
# The manifold tangent classifier (Rifai et al., 2011) on MNIST, beside the same network without the penalty.
#   jobs/tangent-classifier.sh FOLDER MNIST [small|full]
# MNIST holds the four IDX files. "small" takes minutes on two cores; "full" is for a GPU with 16 GiB.
# All files stay in FOLDER, and the same line goes on where a signal stopped it (exit 75).
# Settings: INFOGEO (the program), LAUNCH (such as "srun --mpi=pmix").
set -euo pipefail

folder=${1:?give a folder for the files, and then that of MNIST} mnist=${2:?give the folder of MNIST}
read -ra launch <<<"${LAUNCH:-}"
infogeo() { "${launch[@]}" "${INFOGEO:-$(dirname "$0")/../build/release/bin/infogeo}" "$@"; }
case ${3:-small} in
  small) hidden=1000,500 width=1000 pretraining=8 count=20 epochs=15 ;;
  full) hidden=2000,2000 width=2000 pretraining=100 count=30 epochs=100 ;;
  *) echo "The size is small or full, not $3." >&2 && exit 2 ;;
esac
images=$mnist/train-images-idx3-ubyte.gz labels=$mnist/train-labels-idx1-ubyte.gz
test_images=$mnist/t10k-images-idx3-ubyte.gz test_labels=$mnist/t10k-labels-idx1-ubyte.gz
mkdir -p "$folder"

# A deep encoder gives the first weights. A shallow one's tangents, at the strokes' edges, change fewer classes.
infogeo net pretrain "$images" --hidden "$hidden" --curvature 1 --noise 0.3 --contraction 0.3 --rate 0.01 \
  --epochs "$pretraining" -o "$folder/deep.h5" --resume
infogeo net pretrain "$images" --hidden "$width" --likelihood gaussian --contraction 8 --rate 0.004 \
  --epochs "$pretraining" -o "$folder/shallow.h5" --resume
[[ -e $folder/atlas.h5 ]] ||
  infogeo net atlas "$folder/shallow.h5" "$images" --count "$count" --iterations 1 -o "$folder/atlas.h5"

train() {
  infogeo net train --images "$images" --labels "$labels" --test-images "$test_images" --test-labels "$test_labels" \
    --start-from "$folder/deep.h5" --optimizer adam --rate 0.003 --epochs "$epochs" --resume "$@"
}
train -o "$folder/plain.h5"
train -o "$folder/tangent.h5" --tangents "$folder/atlas.h5" --tangent-weight $((2000 / count)) --tangent-step 0.5

echo "The nearest point, and the nearest tangent plane:"
infogeo net neighbours "$images" "$labels" "$test_images" --test-labels "$test_labels" --candidates 1
infogeo net neighbours "$images" "$labels" "$test_images" --test-labels "$test_labels" --tangents "$folder/atlas.h5"
