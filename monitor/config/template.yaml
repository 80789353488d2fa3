# Vinepulse. Every section is optional; remove the "# " from the lines that you need.
# docs/keys.md lists every key. `vinepulse doctor` checks this file and the hardware.
# For a password, write "${VARIABLE}" or "${file:/path}" and keep the value out of this file.

# Where photos and numbers are kept. Default: your user's data directory.
# data: /var/lib/vinepulse

# site:
#   name: house-1
#   timezone: Europe/Paris
#   latitude: 44.84            # gives the times of dawn and dark
#   longitude: -0.58

# schedule:
#   every_minutes: 60

# cameras:
#   - name: row-3
#     driver: gphoto2          # or picamera2, usb, rtsp, snapshot, folder, simulated
#     lamp: row-3-lamp
#     reference:
#       ball_mm: 20            # a white ball beside the bunch; or marker_mm, or mm_per_px
#     bunches:                 # leave out if the photo shows one bunch
#       - {name: left, region: [0, 0, 2000, 4000]}        # left, top, right, bottom in pixels
#       - {name: right, region: [2000, 0, 4000, 4000]}
#   - name: row-7
#     driver: folder           # photos that another program puts here
#     path: /srv/uploads/row-7

# lamps:
#   - name: row-3-lamp
#     driver: gpio             # or modbus, mqtt, timer, simulated
#     pin: 17
#     active_high: true        # false if the relay closes when the pin is low
#     when: always             # or dark

# Where alerts go: see docs/alerts.md. Without this they are only logged and shown by `vinepulse status`.
# alerts:
#   notify: ["ntfys://ntfy.sh/${NTFY_TOPIC}"]       # any Apprise address: mail, Telegram, webhooks
#   heartbeat: "${HEARTBEAT_URL}"                   # lets something else notice a dead rig

# mqtt:
#   host: 127.0.0.1
#   username: vinepulse
#   password: "${MQTT_PASSWORD}"

# The rig's page is at http://127.0.0.1:8420/. To open it from a phone: see docs/page.md.
# web:
#   host: 0.0.0.0
#   password: "${VINEPULSE_PASSWORD}"

# A copy of every number for Grafana: see docs/influxdb.md.
# influxdb:
#   url: "http://127.0.0.1:8086"
#   version: 2                 # or 1, with username and password; or 3
#   org: farm
#   bucket: vinepulse
#   token: "${INFLUXDB_TOKEN}"

# Count buds instead of measuring berries between these dates: see docs/winter.md.
# winter: {start: 1 December, end: 15 March}

# Bunches that are watered together: see docs/advice.md. Without this each bunch gets its own advice.
# zones:
#   - name: south
#     bunches: [left, right]
#     soil: {dry_kpa: 20}                        # the advice after veraison, from a probe
#     watering: {minutes: 20, max_minutes: 40}   # with `mqtt`, a controller is asked for water
#     # or, for a daily total: timer: {at: ["07:00", "13:00"], daily_minutes: 30}

# storage:
#   budget_gb: 20              # beyond this, old days keep two photos each, and every number
