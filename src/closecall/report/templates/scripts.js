const PALETTE = {{ palette | tojson }};
const ZOOM = {{ [say("zoom_in"), say("zoom_out")] | tojson }};
{% include "report.js" %}

{% include "probe.js" %}
{% include "watchlist.js" %}
