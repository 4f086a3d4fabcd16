name: Firn lint
description: Checks Iglu schemas and their evolution, and annotates the pull request.
branding:
  icon: check-circle
  color: blue

inputs:
  paths:
    description: Folders and files to lint, one a line.
    default: schemas
  against:
    description: What is published, as a Git ref, a folder or a URL.
    default: ""
  skip-checks:
    description: Checks to leave out, with commas between.
    default: ""
  skip-schemas:
    description: Schemas in which to report nothing, with commas between.
    default: ""
  strict:
    description: With 'true', any finding fails the step.
    default: "false"
  firn:
    description: A firn binary to use. Without one, the released archive is used, or else Firn is built and cached.
    default: ""

runs:
  using: composite
  steps:
    - name: Find the release and the cache
      id: find
      if: inputs.firn == ''
      shell: bash
      env:
        REPOSITORY: ${{ github.server_url }}/${{ github.action_repository || github.repository }}
      run: |
        echo "repository=${FIRN_REPOSITORY:-$REPOSITORY}" >>"$GITHUB_OUTPUT"
        echo "key=firn-$("$GITHUB_ACTION_PATH/packaging/source-digest")-$(uname -m)" >>"$GITHUB_OUTPUT"
        echo "path=${XDG_CACHE_HOME:-$HOME/.cache}/firn/bundles" >>"$GITHUB_OUTPUT"

    - id: restore
      if: inputs.firn == ''
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.find.outputs.key }}
        path: ${{ steps.find.outputs.path }}

    - name: Get Firn
      id: get
      if: inputs.firn == ''
      shell: bash
      env:
        REPOSITORY: ${{ steps.find.outputs.repository }}
      run: |
        firn=$("$GITHUB_ACTION_PATH/packaging/get-firn" "$REPOSITORY" --or-build)
        echo "firn=$firn" >>"$GITHUB_OUTPUT"

    # Saved now, because a job that fails on a finding saves no cache at its end.
    - if: inputs.firn == '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.find.outputs.key }}
        path: ${{ steps.find.outputs.path }}

    # Inputs go through the environment, so that the shell never reads them as code.
    - name: Lint
      shell: bash
      env:
        FIRN: ${{ inputs.firn || steps.get.outputs.firn }}
        PATHS: ${{ inputs.paths }}
        AGAINST: ${{ inputs.against }}
        SKIP_CHECKS: ${{ inputs.skip-checks }}
        SKIP_SCHEMAS: ${{ inputs.skip-schemas }}
        STRICT: ${{ inputs.strict }}
      run: |
        options=(--output github)
        if [ -n "$AGAINST" ]; then options+=("--against=$AGAINST"); fi
        if [ -n "$SKIP_CHECKS" ]; then options+=("--skip-checks=$SKIP_CHECKS"); fi
        if [ -n "$SKIP_SCHEMAS" ]; then options+=("--skip-schemas=$SKIP_SCHEMAS"); fi
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        mapfile -t targets < <(grep . <<<"$PATHS")
        "$FIRN" lint "${options[@]}" -- "${targets[@]}"
