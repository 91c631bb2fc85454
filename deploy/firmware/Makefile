# make flash PORT=/dev/ttyACM0
# Needs: apt-get install make gcc-avr avr-libc arduino-core-avr avrdude

ARDUINO ?= /usr/share/arduino/hardware/arduino/avr
BUILD ?= build

CORE = $(ARDUINO)/cores/arduino
CORE_FILES = hooks.c wiring.c wiring_analog.c wiring_digital.c \
	abi.cpp HardwareSerial.cpp HardwareSerial0.cpp HardwareSerial1.cpp main.cpp Print.cpp
# Debian's avr-gcc leaves DECIMAL_DIG undefined in C++.
FLAGS = -mmcu=atmega2560 -DF_CPU=16000000L -DARDUINO=10807 -DDECIMAL_DIG=__DECIMAL_DIG__ -Os \
	-ffunction-sections -fdata-sections -I$(CORE) -I$(ARDUINO)/variants/mega
CXX_FLAGS = -std=gnu++11 -fno-exceptions -fno-threadsafe-statics

$(BUILD)/screw.hex: $(BUILD)/screw.elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(BUILD)/screw.elf: $(BUILD)/screw.o $(CORE_FILES:%=$(BUILD)/%.o)
	avr-gcc -mmcu=atmega2560 -Wl,--gc-sections $^ -o $@

$(BUILD)/screw.o: screw/screw.ino | $(BUILD)
	avr-g++ $(FLAGS) $(CXX_FLAGS) -Wall -Wextra -Werror -x c++ -c $< -o $@

$(BUILD)/%.c.o: $(CORE)/%.c | $(BUILD)
	avr-gcc $(FLAGS) -std=gnu11 -c $< -o $@

$(BUILD)/%.cpp.o: $(CORE)/%.cpp | $(BUILD)
	avr-g++ $(FLAGS) $(CXX_FLAGS) -c $< -o $@

$(BUILD):
	@command -v avr-g++ >/dev/null && test -d $(CORE) || \
		{ echo "First: apt-get install gcc-avr avr-libc arduino-core-avr avrdude" >&2; exit 1; }
	mkdir -p $@

# -D keeps the EEPROM, and with it the feeder's serial number and address.
flash: $(BUILD)/screw.hex
	@test -e "$(PORT)" || { echo "Name the Arduino's USB port: make flash PORT=/dev/ttyACM0" >&2; exit 1; }
	avrdude -p atmega2560 -c wiring -P "$(PORT)" -b 115200 -D -U flash:w:$<:i

.PHONY: flash
