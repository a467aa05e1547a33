"""The ESP32 mesh: boards that send to each other by ESP-NOW, and report the CSI to the agent over WiFi."""
