# No step here waits for the watering to end. The run is written to a helper, and a check every few seconds ends it,
# so a restart or a reload cannot leave the valve open. The helper holds "ID OPENED ENDS", and "ID" alone afterwards.
blueprint:
  name: "Vinepulse: water a zone on request"
  description: Opens a valve for each request of one Vinepulse zone, closes it again, and reports the watering.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    zone_topic:
      name: Zone's topic
      description: PREFIX/SITE/zones/ZONE, such as vinepulse/house-1/zones/south.
      selector:
        text:
    valve:
      name: Valve
      selector:
        entity:
          filter:
            domain: [valve, switch, input_boolean]
    memory:
      name: Text helper
      description: A text helper for this zone alone, with no initial value. It remembers the run across a restart.
      selector:
        entity:
          filter:
            domain: input_text
    longest_minutes:
      name: Longest run
      description: No request runs for longer. A valve that has been open for longer is closed, whoever opened it.
      default: 60
      selector:
        number:
          min: 0.1
          max: 1440
          step: 0.1
          unit_of_measurement: min
          mode: box

mode: queued
max: 20
max_exceeded: silent

trigger_variables:
  zone_topic: !input zone_topic

variables:
  valve: !input valve
  memory: !input memory
  longest_minutes: !input longest_minutes
  opening: "{{ 'valve.open_valve' if valve.startswith('valve.') else 'homeassistant.turn_on' }}"
  closing: "{{ 'valve.close_valve' if valve.startswith('valve.') else 'homeassistant.turn_off' }}"

triggers:
  - trigger: mqtt
    topic: "{{ zone_topic }}/request"
    qos: 2
    id: request
  - trigger: time_pattern
    seconds: /5
    id: check
  - trigger: homeassistant
    event: shutdown
    id: shutdown
  # A broker keeps nothing for Home Assistant, so it asks for what it may have missed: when it has started, when it is
  # connected again, and when the valve is back.
  - trigger: homeassistant
    event: start
    id: ask
  - trigger: mqtt
    topic: homeassistant/status
    payload: online
    id: ask
  - trigger: state
    entity_id: !input valve
    from: [unavailable, unknown]
    to: ["off", closed]
    id: ask

conditions:
  - >-
    {{ states(memory).split() | length == 3 or trigger.id in ['request', 'ask']
       or (states(valve) in ['on', 'open']
           and (now() - states[valve].last_changed).total_seconds() > 60 * longest_minutes) }}

actions:
  - variables:
      run: "{{ states(memory).split() }}"
  - choose:
      - alias: Ask for a missed request
        conditions: "{{ trigger.id == 'ask' }}"
        sequence:
          - alias: Until the subscription to requests is in place
            delay: 2
          - action: mqtt.publish
            data:
              topic: "{{ zone_topic }}/missed"
              qos: 1
              payload: "{}"
      - alias: Open the valve for a new request that has not expired
        conditions: "{{ trigger.id == 'request' }}"
        sequence:
          - variables:
              request: "{{ trigger.payload_json | default({}) }}"
          - condition: template
            value_template: >-
              {{ request is mapping and request.get('id') is string and request.id.split() | length == 1
                 and request.get('minutes') | float(0) > 0
                 and as_timestamp(request.get('expires', ''), 0) > now().timestamp()
                 and run | length < 3 and run[:1] != [request.id] and states(valve) in ['off', 'closed'] }}
          - action: input_text.set_value
            target:
              entity_id: !input memory
            data:
              value: >-
                {{ request.id }} {{ now().timestamp() | int }}
                {{ (now().timestamp() + 60 * [request.minutes | float, longest_minutes] | min) | int }}
          - action: homeassistant.save_persistent_states
          - action: "{{ opening }}"
            target:
              entity_id: !input valve
            continue_on_error: true
          - wait_template: "{{ states(valve) in ['on', 'open'] }}"
            timeout: 30
          - alias: A valve that did not open is told to close, and nothing is reported
            if: "{{ not wait.completed }}"
            then:
              - action: input_text.set_value
                target:
                  entity_id: !input memory
                data:
                  value: "{{ request.id }} 0 0"
      - alias: End the run when it is due, when Home Assistant stops, or when someone has closed the valve
        conditions: >-
          {{ run | length == 3 and (trigger.id == 'shutdown' or now().timestamp() >= run[2] | int
                                    or states(valve) in ['off', 'closed']) }}
        sequence:
          - action: "{{ closing }}"
            target:
              entity_id: !input valve
            continue_on_error: true
          - alias: Unless it closes, the next check tries again
            wait_template: "{{ states(valve) in ['off', 'closed'] }}"
            timeout: 4
            continue_on_timeout: false
          - if: "{{ run[1] | int > 0 }}"
            then:
              - action: mqtt.publish
                data:
                  topic: "{{ zone_topic }}/watered"
                  qos: 1
                  payload: >-
                    {% set ended = [states[valve].last_changed.timestamp(), run[2] | int] | min %}
                    {{ {'id': run[0], 'minutes': ([ended - run[1] | int, 1] | max / 60) | round(2),
                        'time': (run[1] | int | as_datetime).isoformat()} | to_json }}
          - action: input_text.set_value
            target:
              entity_id: !input memory
            data:
              value: "{{ run[0] }}"
          - action: homeassistant.save_persistent_states
      - alias: Close a valve that has been open for too long
        conditions: >-
          {{ states(valve) in ['on', 'open']
             and (now() - states[valve].last_changed).total_seconds() > 60 * longest_minutes }}
        sequence:
          - action: "{{ closing }}"
            target:
              entity_id: !input valve
