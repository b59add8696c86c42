-- What is installed, for `playlist-normalizer status` and for the next install or uninstall. Beside
-- each routine is a digest of its arguments and its result.
{% call define("manifest", "", "jsonb") %}
    '{
        "revision": {{ revision }},
        "fingerprint": "{{ fingerprint }}",
        "routines": {
{% for routine in routines.values() %}
            "{{ routine.signature }}": "{{ digest(routine.arguments ~ (routine.returns or "")) }}",
{% endfor %}
            "manifest()": "{{ digest("jsonb") }}"
        }
    }'::jsonb
{% endcall %}
