"""The words that name each of COCO's 80 classes in a description.

A synonym is another name for the thing, or a kind of it. A wider word ("animal", "food") is none.
"""

import re

SYNONYMS = {
    'person': 'people, man, men, woman, women, boy, girl, child, children, kid, baby, toddler, '
    'lady, ladies, guy, gentleman, teenager, adult, human, someone, individual, crowd, player, '
    'skier, snowboarder, surfer, skateboarder, rider, cyclist, motorcyclist, pedestrian, batter, '
    'catcher, umpire, chef, worker, officer, soldier, student, passenger, spectator, bride, groom',
    'bicycle': 'bike',
    'car': 'sedan, suv, taxi, van, minivan, jeep, automobile',
    'motorcycle': 'motorbike, bike, scooter, moped',
    'airplane': 'plane, aeroplane, aircraft, jet, airliner, biplane, jetliner',
    'bus': 'minibus',
    'train': 'locomotive, tram, streetcar',
    'truck': 'lorry, pickup, van, fire engine, firetruck',
    'boat': 'ship, sailboat, canoe, kayak, yacht, ferry',
    'traffic light': 'traffic signal, stoplight, stop light',
    'fire hydrant': 'hydrant',
    'stop sign': '',
    'parking meter': '',
    'bench': '',
    'bird': 'duck, goose, geese, swan, pigeon, seagull, gull, parrot, owl, eagle, hen, sparrow',
    'cat': 'kitten',
    'dog': 'puppy, puppies, terrier, retriever, poodle, bulldog, labrador',
    'horse': 'pony, ponies, foal, horseback',
    'sheep': 'lamb, ram',
    'cow': 'cattle, bull, calf, calves, ox, oxen',
    'elephant': '',
    'bear': 'grizzly',
    'zebra': '',
    'giraffe': '',
    'backpack': 'rucksack, bag',
    'umbrella': 'parasol',
    'handbag': 'purse, bag',
    'tie': 'necktie, bowtie',
    'suitcase': 'luggage, baggage, briefcase',
    'frisbee': 'flying disc',
    'skis': 'ski, skiing',
    'snowboard': 'snowboarding',
    'sports ball': 'ball, football, basketball, volleyball',
    'kite': '',
    'baseball bat': 'bat',
    'baseball glove': 'glove, mitt',
    'skateboard': 'skateboarding',
    'surfboard': 'surf board',
    'tennis racket': 'racket, racquet',
    'bottle': '',
    'wine glass': 'wineglass, glass of, glasses of, goblet',
    'cup': 'mug, teacup, glass of, glasses of, tumbler',
    'fork': '',
    'knife': 'knives',
    'spoon': '',
    'bowl': '',
    'banana': '',
    'apple': '',
    'sandwich': 'burger, hamburger, cheeseburger',
    'orange': 'tangerine, mandarin, clementine',
    'broccoli': '',
    'carrot': '',
    'hot dog': 'hotdog',
    'pizza': '',
    'donut': 'doughnut',
    'cake': 'cupcake, cheesecake',
    'chair': 'armchair, stool, recliner',
    'couch': 'sofa, loveseat, settee',
    'potted plant': 'plant, houseplant, flower, bouquet',
    'bed': 'mattress',
    'dining table': 'table, tabletop',
    'toilet': 'urinal',
    'tv': 'television, monitor, computer screen',
    'laptop': 'notebook computer',
    'mouse': 'mice',
    'remote': 'controller',
    'keyboard': '',
    'cell phone': 'phone, cellphone, smartphone',
    'microwave': '',
    'oven': 'stove, stovetop, cooker',
    'toaster': '',
    'sink': 'basin, washbasin',
    'refrigerator': 'fridge, freezer',
    'book': 'notebook, textbook',
    'clock': '',
    'vase': '',
    'scissors': 'shears',
    'teddy bear': 'teddy, teddies, stuffed animal, stuffed bear, stuffed toy, plush',
    'hair drier': 'hair dryer, hairdryer, blow dryer',
    'toothbrush': '',
}
# Phrases that hold a class's word and name something else.
_FALSE_FRIENDS = {
    'person': r'baby (?=carrot|elephant|giraffe|zebra|bear|cow|sheep|bird)|man-made',
    'dog': r'hot dog',
    'bear': r'(teddy|stuffed) bear',
    'oven': r'microwave oven',
}


def names(text: str, name: str) -> bool:
    """Whether `text` names the class `name`, in the singular or the plural."""
    words = '|'.join(filter(None, [name, *SYNONYMS.get(name, '').split(', ')]))
    text = re.sub(_FALSE_FRIENDS.get(name, '$'), '', text.lower())
    return bool(re.search(rf'\b({words})(e?s)?\b', text))
