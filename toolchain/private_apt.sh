# For scripts to include. Downloads into the current folder with apt's signature checks, but with
# none of the system's lists or packages, and so without root.

private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$PWD/apt/lists" -o Dir::State::status=/dev/null \
        -o Dir::Cache="$PWD/apt/cache" -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "$@"
}

# Reads lines for sources.list from standard input.
private_apt_update() {
    mkdir -p apt/lists/partial apt/cache/archives/partial
    cat >apt/sources.list
    private_apt update --error-on=any
}
