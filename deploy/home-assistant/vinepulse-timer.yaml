# No step here waits for a shot to end. The run is written to a helper, and a check every few seconds ends it, so a
# restart or a reload cannot leave the valve open. The helper holds "SHOT OPENED ENDS", and "SHOT" alone afterwards.
blueprint:
  name: "Vinepulse: spread a daily total over a timer's shots"
  description: >-
    Opens a valve at fixed times, for an equal share of Vinepulse's daily total, and reports each shot.
    Without a current total it gives your own.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    zone_topic:
      name: Zone's topic
      description: PREFIX/SITE/zones/ZONE, such as vinepulse/house-1/zones/south.
      selector:
        text:
    total:
      name: Daily total
      description: The zone's sensor "daily total", which Vinepulse announces.
      selector:
        entity:
          filter:
            domain: sensor
    times:
      name: Times of the shots
      description: The same as in Vinepulse, such as 07:00, 11:00, 15:00.
      selector:
        text:
    own_minutes:
      name: Your own total
      description: It is given while Vinepulse has no current total. Use the timer's minutes that you set there.
      selector: &minutes
        number:
          min: 0.1
          max: 1440
          step: 0.1
          unit_of_measurement: min
          mode: box
    most_minutes:
      name: Ceiling
      description: No day gets more. A valve that has been open for longer than a shot of this is closed, whoever opened it.
      selector: *minutes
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

mode: queued
max: 5
max_exceeded: silent

variables:
  zone_topic: !input zone_topic
  total: !input total
  times: !input times
  own_minutes: !input own_minutes
  most_minutes: !input most_minutes
  valve: !input valve
  memory: !input memory
  opening: "{{ 'valve.open_valve' if valve.startswith('valve.') else 'homeassistant.turn_on' }}"
  closing: "{{ 'valve.close_valve' if valve.startswith('valve.') else 'homeassistant.turn_off' }}"
  shots: "{{ times | string | regex_findall('\\\\d?\\\\d:\\\\d\\\\d') }}"
  run: "{{ states(memory).split() }}"
  # A shot is known by the time at which it is due. It may begin up to 10 minutes late, as after a restart.
  due: >-
    {% set found = namespace(shot='') %}
    {% for at in shots %}
    {% for start in [today_at(at), today_at(at) - timedelta(days=1)] if 0 <= (now() - start).total_seconds() < 600 %}
    {% set found.shot = 'shot-' ~ start.strftime('%Y-%m-%d-%H%M') %}
    {% endfor %}
    {% endfor %}
    {{ found.shot }}
  is_overdue: >-
    {{ states(valve) in ['on', 'open']
       and (now() - states[valve].last_changed).total_seconds() > 60 * most_minutes / ([shots | length, 1] | max) + 10 }}

triggers:
  - trigger: time_pattern
    seconds: /5
    id: check
  - trigger: homeassistant
    event: shutdown
    id: shutdown

conditions:
  - "{{ run | length == 3 or (due != '' and run[:1] != [due]) or is_overdue }}"

actions:
  # Read again, since this run may have waited for another.
  - variables:
      current: "{{ states(memory).split() }}"
  - choose:
      - alias: End the shot when it is due, when Home Assistant stops, or when someone has closed the valve
        conditions: >-
          {{ current | length == 3 and (trigger.id == 'shutdown' or now().timestamp() >= current[2] | int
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
          - if: "{{ current[1] | int > 0 }}"
            then:
              - action: mqtt.publish
                data:
                  topic: "{{ zone_topic }}/watered"
                  qos: 1
                  payload: >-
                    {% set ended = [states[valve].last_changed.timestamp(), current[2] | int] | min %}
                    {{ {'id': current[0], 'minutes': ([ended - current[1] | int, 1] | max / 60) | round(2),
                        'time': (current[1] | int | as_datetime).isoformat()} | to_json }}
                continue_on_error: true
          - action: input_text.set_value
            target:
              entity_id: !input memory
            data:
              value: "{{ current[0] }}"
          - action: homeassistant.save_persistent_states
      - alias: Begin a shot that is due and has not been given
        conditions: >-
          {{ trigger.id == 'check' and due != '' and current | length < 3 and current[:1] != [due]
             and states(valve) in ['off', 'closed'] }}
        sequence:
          - variables:
              minutes: "{{ ([states(total) | float(own_minutes), most_minutes] | min) / (shots | length) }}"
          - action: input_text.set_value
            target:
              entity_id: !input memory
            data:
              value: "{{ due }} {{ now().timestamp() | int }} {{ (now().timestamp() + 60 * minutes) | int }}"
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
                  value: "{{ due }} 0 0"
      - alias: Close a valve that has been open for too long
        conditions: "{{ is_overdue and current | length < 3 }}"
        sequence:
          - action: "{{ closing }}"
            target:
              entity_id: !input valve
