"""One coil of a Modbus relay board or timing controller, over TCP or a serial line."""

import threading
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from drivers.devices import LightError, import_library
from drivers.settings import Name, Switch

TIMEOUT_S = 2.0
# Coils of one board share its serial line, or the single connection that cheap boards accept.
_bus = threading.Lock()


class ModbusSwitch(Switch):
    driver: Literal["modbus"]
    """A relay board, over TCP or RTU."""
    host: Name | None = None
    """For TCP."""
    port: int = Field(default=502, ge=1, le=65535)
    """For TCP."""
    serial_device: Name | None = None
    """For RTU."""
    baud: int = Field(default=9600, gt=0)
    """For RTU."""
    parity: Literal["N", "E", "O"] = "N"
    """For RTU."""
    device_id: int = Field(default=1, ge=0, le=255)
    """The board's Modbus address."""
    coil: int = Field(ge=0, le=65535)
    """It is read back after each write."""

    @model_validator(mode="after")
    def _has_one_link(self) -> Self:
        if (self.host is None) == (self.serial_device is None):
            raise ValueError("give either `host` or `serial_device`")
        return self

    def light(self, broker: object) -> "ModbusRelay":
        link = (
            TcpLink(self.host, self.port) if self.host else SerialLink(str(self.serial_device), self.baud, self.parity)
        )
        return ModbusRelay(link, self.device_id, self.coil)


@dataclass(frozen=True)
class TcpLink:
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def client(self, clients: Any) -> Any:
        return clients.ModbusTcpClient(self.host, port=self.port, timeout=TIMEOUT_S, retries=1)


@dataclass(frozen=True)
class SerialLink:
    device: str
    baud: int
    parity: str

    def __str__(self) -> str:
        return self.device

    def client(self, clients: Any) -> Any:
        return clients.ModbusSerialClient(
            self.device, baudrate=self.baud, parity=self.parity, timeout=TIMEOUT_S, retries=1
        )


@dataclass(frozen=True)
class ModbusRelay:
    link: TcpLink | SerialLink
    device_id: int
    coil: int

    def switch(self, on: bool) -> None:
        clients = import_library("pymodbus.client", "Install it with `pip install '.[modbus]'`.", LightError)
        from pymodbus import ModbusException

        try:
            with _bus, self.link.client(clients) as client:
                written = client.write_coil(self.coil, on, device_id=self.device_id)
                state = client.read_coils(self.coil, count=1, device_id=self.device_id)
        except (ModbusException, OSError) as error:
            raise LightError(
                f"The Modbus relay at {self.link} does not answer. Check its power, wiring and address."
            ) from error
        if written.isError() or state.isError():
            raise LightError(
                f"The Modbus relay at {self.link} refuses coil {self.coil}. Check the coil and the device id."
            )
        if state.bits[0] != on:
            raise LightError(f"Coil {self.coil} at {self.link} did not switch. Is the board in manual mode?")

    def close(self) -> None:
        """Each switch makes its own connection."""
