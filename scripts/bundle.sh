#!/bin/sh
# Usage: bundle.sh BUILD BUNDLE PROGRAM...
# Gathers the programs and libraries, and the shared libraries that they need beyond the C library,
# for a machine that has a GPU but not the build's packages.
set -eu
build=$1 bundle=$2
shift 2

mkdir -p "$bundle/lib" "$bundle/include"
cp -P "$build"/libstridewise.* "$bundle/lib"
cp include/*.h "$bundle/include"
for program in "$@"; do
  install -D "$program" "$bundle/${program#"$build"/}"
  ldd "$program" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|anl|resolv)\.so/ { print $3 }' |
    xargs -r cp -L -t "$bundle/lib"
done

cat >"$bundle/test-gpu" <<'END'
#!/bin/sh
# `make test-gpu` from this folder. Run it from the repository's root.
bundle=$(cd "$(dirname "$0")" && pwd)
export LD_LIBRARY_PATH="$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec scripts/test.sh "$bundle" "$bundle/tests/gpu" "$bundle"/examples/*
END
chmod +x "$bundle/test-gpu"
du -sh "$bundle"
