#!/bin/sh
# Installs what the conformance tests need on Debian, and only what is missing.
# Run it as root, or as a user who may use sudo.
set -eu
cd "$(dirname "$0")"
PATH="$PATH:/usr/sbin"

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

missing=
for pair in chromium:chromium nginx:nginx wrk:wrk curl:curl node:nodejs npm:npm; do
	command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
/usr/bin/python3 -c 'import urllib3' 2>/dev/null || missing="$missing python3-urllib3"

if [ -n "$missing" ]; then
	echo "installing$missing" >&2
	as_root apt-get update -qq
	# shellcheck disable=SC2086 # one word for each package
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

# npm ls fails unless the pinned versions are in place.
npm ls >/dev/null 2>&1 || npm ci --ignore-scripts --no-audit --no-fund

# The Python libraries live outside the checkout, in the folder that Go's os.UserCacheDir names.
# The copy of the list is written last, so an install that was cut short, or is out of date, is done again.
environment="${XDG_CACHE_HOME:-$HOME/.cache}/drover-conformance/python"
if ! cmp -s python-packages.txt "$environment/python-packages.txt"; then
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is missing. It installs the Python libraries of conformance/python-packages.txt from conda-forge: put it on the PATH and run this again." >&2
		exit 1
	fi
	echo "installing Python libraries in $environment" >&2
	micromamba create --yes --quiet --prefix "$environment" --override-channels --channel conda-forge --file python-packages.txt
	cp python-packages.txt "$environment/"
fi
