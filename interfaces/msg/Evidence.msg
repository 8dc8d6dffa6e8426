# An answer, with its frame and all that is needed to ask it again.

uint32 sequence                    # counts up by one; a gap means that some were dropped
Answer answer                      # for a find, its text is the summary
string route                       # ask, ask_stream, describe, question, caption, watch or find
bool unsure                        # no choice was made, or a watch lay between its thresholds

sensor_msgs/CompressedImage frame  # jpeg or png with exactly the decoded pixels; empty on failure.
                                   # With scene_reuse, it may be older than answer.header
uint16 rotate                      # degrees clockwise that the frame was turned for the model
sensor_msgs/RegionOfInterest roi   # in the frame's own pixels; zero size: the whole frame
float32 age                        # of the answer's frame as this was sent, in seconds
uint8 frame_count                  # the pictures that the model saw, of which frame is the last
uint8 earlier_turns                # of its conversation

bool yes_no
string json_schema
bool locate
uint32 max_tokens

string watch                       # the name of the watch that asked
bool watch_changed                 # this answer changed that watch's state
float64 on_above                   # that watch's thresholds
float64 off_below

string[] things                    # what a find looked for; empty: anything
Sighting[] sightings
float32 min_score                  # below it, a find or a locate took a thing for absent
