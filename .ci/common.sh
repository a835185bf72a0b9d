# Sourced by the platform checks. Copies the checkout, without what git ignores, to a
# temporary folder and goes there. KEEP=1 leaves that folder, $work, for a post-mortem.
set -euo pipefail
work=$(mktemp -d)
trap 'if [[ -n ${KEEP:-} ]]; then echo "Kept $work"; else rm -rf "$work"; fi' EXIT
unset PYTHONPATH SIMFUSE_ISA

mkdir "$work/source"
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checkout=$PWD
git ls-files -z --cached --others --exclude-standard |
    tar --create --null --files-from - --ignore-failed-read |
    tar --extract --directory "$work/source"
cd "$work/source"
python=$work/venv/bin/python

# requirements GROUP...: what pyproject.toml lists for "build", "run" or an extra.
requirements() {
    python3 - "$@" <<'PYTHON'
import sys
import tomllib

with open("pyproject.toml", "rb") as file:
    toml = tomllib.load(file)
groups = toml["project"]["optional-dependencies"]
groups |= {"build": toml["build-system"]["requires"], "run": toml["project"]["dependencies"]}
print(*(line for name in sys.argv[1:] for line in groups[name]), sep="\n")
PYTHON
}

# fresh_install ARGUMENT...: $python in a clean environment, made by $PYTHON or python3.
# Arguments go to pip.
fresh_install() {
    "${PYTHON:-python3}" -m venv --clear "$work/venv"
    "$python" -m pip install --quiet --no-compile "$@"
}

# emulate PYTHON EMULATOR...: makes $python run PYTHON under QEMU. It is a script that
# poses as sys.executable, so that the subprocesses of tests are emulated too.
emulate() {
    python=$1-emulated
    printf '#!/usr/bin/env bash\nexec %s -0 "$0" %q "$@"\n' "$(printf '%q ' "${@:2}")" "$1" >"$python"
    chmod +x "$python"
}

# run_tests ARGUMENT...: says what is under test, then runs pytest.
run_tests() {
    "$python" -c 'import simfuse; simfuse.show_config()'
    "$python" -m pytest "$@"
}

# run_kernel_tests ARGUMENT...: the part of the suite that is worth an emulator's time.
# Tests that run on each instruction set have it in their name; the other files cover
# the modules beside the kernels. Pass -k "" for the whole suite.
run_kernel_tests() {
    local files="test_condensed or test_lla_association or test_lla_consensus"
    run_tests -k "baseline or $files or test_lla_linkage or test_lla_at_scale" "$@"
}
