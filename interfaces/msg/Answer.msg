uint8 OK=0
uint8 NOT_READY=1
uint8 NO_FRAME=2
uint8 STALE_FRAME=3
uint8 BAD_FRAME=4
uint8 BAD_REQUEST=5
uint8 BUSY=6
uint8 TIMEOUT=7
uint8 CANCELED=8
uint8 MODEL_ERROR=9

std_msgs/Header header    # the frame's own, untouched
uint8 status
string error              # the cause and the remedy, when status is not OK
string camera
string question
string text
string finish_reason      # stop, length or context
string choice             # empty when no choice reaches min_confidence
string[] choices          # yes, no for a yes_no question
float32[] probabilities   # in the order of choices; they sum to 1
Region[] regions
float32 frame_age         # seconds at the start of inference: since its arrival, plus known delay
Usage usage
