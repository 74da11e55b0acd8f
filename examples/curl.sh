#!/bin/sh
# Post a recording, and print its analysis as JSON:  sh examples/curl.sh call.wav
curl --silent --show-error --fail-with-body \
    --header "Authorization: Bearer $TIMBREL_API_KEY" \
    --data-binary "@$1" \
    "${TIMBREL_URL:-http://127.0.0.1:8000}/v1/analyze"
