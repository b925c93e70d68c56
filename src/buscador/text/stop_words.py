"""Function words, spelled as `fold` leaves them. A word that is also a common noun (té, estado, era) isn't here."""

_LISTS = {
    "es": """
        a al algo algun alguna algunas alguno algunos ante aquel aquella aquellas aquello aquellos aqui asi aun aunque
        cada como con contra cual cuales cuando cuanta cuantas cuanto cuantos cuya cuyas cuyo cuyos de del desde donde
        durante e el ella ellas ello ellos en entre eran es esa esas ese eso esos esta estaba estaban estan estar estas
        este esto estos fue fueron ha haber habia habian han has hasta hay he hemos la las le les lo los mas me
        mediante mi mientras mis muy ni no nos nosotras nosotros nuestra nuestras nuestro nuestros o os otra otras otro
        otros para pero por porque pues que quien quienes se sea sean segun ser sera seran si sido siendo sin sino
        sobre somos son soy su sus tambien tan tras tu tus u un una unas unos usted ustedes y ya yo
    """,
    "en": """
        a about all also although am among an and any are as at be because been being between both but by can could did
        do does doing during each either every for from had has have having he her here hers him his how however i if
        in into is it its itself many me might more most much must my neither no nor not of on only onto or other
        others our ours own s same shall she should since so some such than that the their theirs them themselves then
        there these they this those through thus to too toward towards unless until upon very via was we were what when
        where whereas whether which while who whom whose why will with within without would yet you your yours
    """,
    "pt": """
        a ao aos as com como da das de do dos e ela elas ele eles em entre essa esse esta este eu foi foram ha isso
        isto ja lhe mais mas na nao nas nem no nos num numa o onde os ou para pela pelas pelo pelos por qual quando que
        quem se sem ser seu seus sobre sua suas tambem um uma
    """,
    "fr": """
        a au aux avec ce ces cet cette comme d dans de des dont du elle elles en est et etre il ils j je l la le les
        leur leurs lui mais ne ni nous on ont ou par pas pour qu que quel quelle qui s sa sans se ses sont sur un une
        vous y
    """,
    "it": """
        a ad agli ai al alla alle anche che chi ci come con cui da dal dalla degli dei del dell della delle di dove e ed
        fra gli ha hanno i il in l la le lo ma ne nei nel nell nella non o per piu quale quando questa questo se si sono
        su sua sul sulla suo tra un una uno
    """,
    "de": """
        aber als am an auch auf aus bei bis das dass dem den der des die diese dieser durch ein eine einem einen einer
        eines er es fur hat ich im in ist mit nach nicht oder sich sie sind uber um und vom von vor war was wenn wer
        werden wie wir wird wo wurde zu zum zur
    """,
    "ca": """
        a al als amb aquest aquesta com d de del dels el els en entre es ha han hi i l la les li no o on pel pels per
        pero perque quan que qui s se sense seu seva si sobre son tambe un una unes uns va
    """,
    "nl": """
        aan als bij dat de deze die dit door een en er heeft het hij hoe ik in is je maar met naar niet of om ook op
        over te tot uit van voor waar was wat we werd wie wordt ze zich zij zijn
    """,
}

STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}
