site: {name: house-1, timezone: Europe/Paris, latitude: 44.84, longitude: -0.58}
schedule: {every_minutes: 180}
storage: {budget_gb: 20, reserve_gb: 0}
cameras:
  - name: row-3
    driver: simulated
    lamp: led
    vine: merlot-7
    reference: {mm_per_px: 0.5}
    bunches:
      - {name: west, region: [0, 0, 200, 120]}
  - name: last-year
    driver: import
    reference: {ball_mm: 20, ball_at: [300, 200]}
lamps:
  - {name: led, driver: simulated, when: dark, settle_s: 0}
zones:
  - name: south
    bunches: [west]
    group: control
    target: {width_mm: 18, by: 15 August}
    soil: {topic: house/soil, dry_water_pct: 22}
    timer: {at: ["11:00"], daily_minutes: 20, litres_per_minute: 0.5, reports: true}
    plan:
      - {from: 20 June, stress: [1.4, 2.2]}
winter: {start: 1 December, end: 15 March, every_minutes: 240}
alerts:
  notify: ["json://127.0.0.1/${HOOK}"]
  blind_after_h: 12
mqtt:
  host: 127.0.0.1
  username: rig
  password: "${MQTT_PASSWORD}"
  climate: {topic: house/air}
influxdb: {url: "http://127.0.0.1:8086", version: 2, org: farm, bucket: vinepulse, token: "${INFLUX_TOKEN}"}
web: {port: 8421, password: "${PAGE_PASSWORD}", staff_password: "${STAFF_PASSWORD}"}
