import json
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from gpiozero import OutputDevice
from gpiozero.pins.mock import MockFactory
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from drivers.devices import LightError
from drivers.gpio_relay import GpioRelay
from drivers.modbus_relay import ModbusRelay, SerialLink, TcpLink
from drivers.mqtt_plug import MqttPlug, MqttSwitch
from drivers.settings import Broker
from drivers.simulated import SimulatedLight
from tests.fakes import modbus_board

# Each driver's fixture gives the light, and an independent look at whether the lamp is lit.


@pytest.fixture
def simulated():
    light = SimulatedLight()
    return light, lambda: light.on


@pytest.fixture
def pins():
    with closing(MockFactory()) as factory:
        yield factory
        factory.reset()


@pytest.fixture
def gpio_high(pins):
    return GpioRelay(17, True, pins), lambda: pins.pin(17).function == "output" and pins.pin(17).state


@pytest.fixture
def gpio_low(pins):
    return GpioRelay(17, False, pins), lambda: pins.pin(17).function == "output" and not pins.pin(17).state


@pytest.fixture
def modbus_tcp():
    with modbus_board.serving() as port:
        yield ModbusRelay(TcpLink("127.0.0.1", port), 1, coil=3), lambda: modbus_board.coil_is_on(port, 3)


@pytest.fixture
def modbus_serial():
    with modbus_board.serial_cable() as (ours, theirs), modbus_board.serving(theirs) as port:
        yield ModbusRelay(SerialLink(ours, 9600, "N"), 1, coil=3), lambda: modbus_board.coil_is_on(port, 3)


@pytest.fixture
def plug(mosquitto):
    """A smart plug on a real broker. `plug.report` words its answer, or gives None for silence."""
    device, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
    device.state, device.report = "OFF", str

    def obey(_client, _data, command):
        device.state = command.payload.decode()
        if (answer := device.report(device.state)) is not None:
            device.publish("stat/lamp", answer, retain=True)

    device.on_message, device.on_subscribe = obey, lambda *_: subscribed.set()
    device.connect("127.0.0.1", mosquitto.port)
    device.subscribe("cmnd/lamp")
    device.loop_start()
    assert subscribed.wait(30)
    yield device
    device.disconnect()
    device.loop_stop()


@pytest.fixture
def mqtt(mosquitto, plug):
    return MqttPlug(Broker("127.0.0.1", mosquitto.port), "cmnd/lamp", "stat/lamp"), lambda: plug.state == "ON"


@pytest.fixture
def mqtt_json(mqtt, plug):
    plug.report = lambda state: json.dumps({"power": 3, "state": state})
    return mqtt


@pytest.fixture
def shelly(mosquitto, plug):
    """From Gen2 on, as shipped: it knows only lower case, reports only when asked, and retains nothing."""
    plug.output, plug.stuck = False, False

    def obey(_client, _data, command):
        if command.payload in (b"on", b"off") and not plug.stuck:
            plug.output = command.payload == b"on"
        elif command.payload == b"status_update":
            plug.publish("plug/status/switch:0", json.dumps({"id": 0, "source": "MQTT", "output": plug.output}))

    subscribed = threading.Event()
    plug.on_message, plug.on_subscribe = obey, lambda *_: subscribed.set()
    plug.subscribe("plug/command/switch:0")
    assert subscribed.wait(30)
    settings = MqttSwitch(driver="mqtt", command_topic="plug/command/switch:0", state_topic="plug/status/switch:0")
    return settings.light(lambda: Broker("127.0.0.1", mosquitto.port)), lambda: plug.output


@pytest.mark.parametrize(
    "driver", ["simulated", "gpio_high", "gpio_low", "modbus_tcp", "modbus_serial", "mqtt", "mqtt_json", "shelly"]
)
def test_every_light_starts_dark_has_switched_when_it_returns_and_closes_twice(driver, request):
    light, is_lit = request.getfixturevalue(driver)
    assert not is_lit()
    for on in (False, True, True, False, False):
        light.switch(on)
        assert is_lit() == on
    light.close()
    light.close()
    assert not is_lit()


def test_a_pin_in_use_is_explained(gpio_high, pins):
    with OutputDevice(17, pin_factory=pins), pytest.raises(LightError, match=r"GPIO17.*nothing else uses"):
        gpio_high[0].switch(True)


def test_a_coil_that_the_board_lacks_is_an_error(modbus_tcp):
    with pytest.raises(LightError, match="refuses coil 500"):
        replace(modbus_tcp[0], coil=500).switch(True)


def test_a_coil_that_does_not_move_is_an_error():
    async def stuck_off(_code, _start, _address, _count, registers, _values):
        registers[0] = 0

    with modbus_board.serving(action=stuck_off) as port, pytest.raises(LightError, match="did not switch"):
        ModbusRelay(TcpLink("127.0.0.1", port), 1, 0).switch(True)


def test_a_board_that_has_gone_is_an_error():
    with modbus_board.serving() as port:
        light = ModbusRelay(TcpLink("127.0.0.1", port), 1, 0)
    with pytest.raises(LightError, match="does not answer"):
        light.switch(False)


def test_an_old_report_proves_a_silent_plug_off_but_never_on(mqtt, plug):
    light = mqtt[0]
    impatient = replace(light, timeout_s=0.7)
    light.switch(True)
    plug.report = lambda _: None
    for on in (True, False):
        with pytest.raises(LightError, match="did not confirm"):
            impatient.switch(on)
    plug.report = str
    light.switch(False)
    plug.report = lambda _: None
    impatient.switch(False)


def test_a_shelly_whose_relay_stays_on_is_an_error(shelly, plug):
    shelly[0].switch(True)
    plug.stuck = True
    with pytest.raises(LightError, match="did not confirm"):
        replace(shelly[0], timeout_s=0.7).switch(False)


def test_a_broker_that_has_gone_is_an_error(mqtt, mosquitto):
    mosquitto.stop()
    with pytest.raises(LightError, match="broker"):
        mqtt[0].switch(False)
