-- What is installed: read by `playlist-normalizer status`, and by the next install or uninstall.
{% call define("manifest", "", "jsonb") %}
    '{
        "revision": {{ revision }},
        "fingerprint": "{{ fingerprint }}",
        "routines": [
{% for row in routines.values() | map(attribute="signature") | batch(2) %}
            "{{ row | join('", "') }}",
{% endfor %}
            "manifest()"
        ]
    }'::jsonb
{% endcall %}
