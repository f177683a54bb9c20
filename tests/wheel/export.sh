#!/bin/sh
# Runs the README's example, from its Python to the program under the simulator.
set -eu

readme=$(dirname "$0")/README.md
cd "$(mktemp -d)"
cp -R "$(trihex --print-prefix)/share/trihex/examples" .

# block LANGUAGE, from the README's section on models.
block() {
    sed -n '/^## From a model/,/^## /p' "$readme" | sed -n "/^\`\`\`$1/,/^\`\`\`\$/{/^\`\`\`/!p}" | grep .
}

block python >example.py
block sh >example.sh
# A wrong result is only a warning by default.
python -c 'import runpy, trihex, warnings
warnings.simplefilter("error", trihex.MismatchWarning)
runpy.run_path("example.py")'
sh -e example.sh
