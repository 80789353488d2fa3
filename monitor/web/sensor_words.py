"""What the page calls the things that a sensor or a controller measures."""

from monitor.hand_readings import ByHand
from monitor.sensor_quality import Quantity
from monitor.sensor_units import Amount, Measure

LABELS: dict[Measure, str] = {
    Quantity.SOIL_WATER: "Soil water content",
    Quantity.SUCTION: "Soil suction",
    Quantity.TEMPERATURE: "Air temperature",
    Quantity.HUMIDITY: "Air humidity",
    Amount.MINUTES: "Watering time",
    Amount.LITRES: "Water given",
    ByHand.STEM: "Pressure of a bagged leaf",
    ByHand.LEAF: "Pressure of a bare leaf",
    ByHand.CALLIPER: "Width by calliper",
}
