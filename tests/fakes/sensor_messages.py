"""Messages shaped as real devices send them: the topic, the payload, the key, what it is, and the right reading."""

import json


def _uplink(decoded):
    return json.dumps(
        {"end_device_ids": {"device_id": "probe"}, "uplink_message": {"f_cnt": 7, "decoded_payload": decoded}}
    )


_SENSECAP = [
    {"type": "report_telemetry", "measurementId": 4102, "measurementValue": 18.5},
    {"type": "report_telemetry", "measurementId": 4103, "measurementValue": 27.5},
]
_TEROS = {"displayName": "Volumetric water content", "value": 0.38, "unit": "m³⋅m⁻³"}
_DECODED = "uplink_message.decoded_payload"

MESSAGES = {
    "Zigbee2MQTT": (
        "zigbee2mqtt/pot",
        '{"battery":90,"soil_moisture":31,"temperature":18.5,"temperature_unit":"fahrenheit","linkquality":80}',
        *("temperature", "temperature_c", 18.5),
    ),
    "ESPHome": ("house/sensor/tension_hpa/state", "-315.0", "", "soil_kpa", -31.5),
    "Tasmota": (
        "tele/house/SENSOR",
        '{"Time":"2026-06-01T06:00:00","AM2301":{"Temperature":64.4,"Humidity":55.1},"TempUnit":"F"}',
        *("AM2301.Temperature", "temperature_c", 18),
    ),
    "Ecowitt": (
        "ecowitt/gateway",
        "PASSKEY=A1B2C3&dateutc=2026-06-01+06:00:00&tempinf=64.4&humidityin=55&soilmoisture1=38&freq=868M",
        *("tempinf", "temperature_c", 18),
    ),
    "SenseCAP": (
        "v3/farm@ttn/devices/sensecap/up",
        _uplink({"valid": True, "messages": _SENSECAP}),
        *(f"{_DECODED}.messages.measurementId=4103.measurementValue", "soil_water_pct", 27.5),
    ),
    "Decentlab": (
        "v3/farm@ttn/devices/teros/up",
        _uplink({"volumetric_water_content": _TEROS}),
        *(f"{_DECODED}.volumetric_water_content.value", "soil_water_pct", 38),
    ),
}
